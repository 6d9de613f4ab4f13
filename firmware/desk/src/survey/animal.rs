//! An animal as a survey keeps it.

use serde::{Deserialize, Serialize};
use trepang_footage::stamp::Stamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Animal {
    pub track: u32,
    pub length_mm: Option<f64>,
    pub sigma_mm: Option<f64>,
    pub breadth_mm: Option<f64>,
    pub views: u32,
    /// With a space between them.
    pub flags: String,
    /// Of its first sighting.
    pub stamp: Stamp,
    /// The frame that its picture is from, and that picture's file.
    pub frame: String,
    pub picture: Option<String>,
    pub first_sighting: Option<Sighting>,
    pub last_sighting: Option<Sighting>,
    #[serde(skip)]
    pub origin: Origin,
    /// What a person wrote among its flags, other than flags.
    #[serde(skip)]
    pub remark: String,
}

/// Who says what the table says of an animal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Camera,
    /// The camera counted it, and a person changed its row.
    Edited,
    /// A person added its row.
    Added,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub frame: String,
    /// Of the left eye's pixels, for a first sighting whose picture was at hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(rename = "box")]
    pub corners: [f64; 4],
}
