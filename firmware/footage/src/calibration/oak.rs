//! The JSON in which DepthAI saves an OAK camera's calibration.

use nalgebra::{IsometryMatrix3, Matrix3};
use serde::Deserialize;
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Point, Size},
};

use super::{Calibration, CalibrationError, Storage, Unit, matrices, storage::Value};

/// A connector on the camera's board, and so one of its sensors.
type Socket = i32;
/// CAM_B and CAM_C, which hold the stereo pair where a file does not say.
const USUAL_PAIR: [Socket; 2] = [1, 2];
/// Values of DepthAI's `CameraModel`.
const PERSPECTIVE: u32 = 0;
const FISHEYE: u32 = 1;
/// A value of DepthAI's `LengthUnit`.
const CENTIMETRES: u32 = 1;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    camera_data: Vec<(Socket, Sensor)>,
    stereo_rectification_data: Option<Pair>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pair {
    left_camera_socket: Socket,
    right_camera_socket: Socket,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Sensor {
    camera_type: u32,
    width: f64,
    height: f64,
    intrinsic_matrix: Vec<Vec<f64>>,
    distortion_coeff: Vec<f64>,
    extrinsics: Option<Link>,
}

/// Takes points from one sensor's frame to the next one's. The sensors form a chain.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    to_camera_socket: Socket,
    #[serde(default)]
    rotation_matrix: Vec<Vec<f64>>,
    translation: Offset,
    length_unit: Option<u32>,
}

#[derive(Deserialize)]
struct Offset {
    x: f64,
    y: f64,
    z: f64,
}

pub fn is_dump(file: &Storage) -> bool {
    file.has(&["cameraData"]) && file.mentions("intrinsicMatrix")
}

pub fn calibration(text: &str) -> Result<Calibration, CalibrationError> {
    let file: File = serde_json::from_str(text)
        .map_err(|error| CalibrationError::Oak(format!("it is not as DepthAI saves it: {error}")))?;
    let [left_socket, right_socket] = file.stereo_pair()?;
    let (left, size) = file.camera(left_socket)?;
    let (right, right_size) = file.camera(right_socket)?;
    let pose = file.pose(left_socket, right_socket)?;
    let rig = Rig { left, right, rotation: pose.rotation, translation: pose.translation.vector, size };
    Calibration::of_either_order("OAK", Unit::CENTIMETRE, rig, right_size)
}

impl File {
    fn sensor(&self, socket: Socket) -> Option<&Sensor> {
        self.camera_data.iter().find(|(number, _)| *number == socket).map(|(_, sensor)| sensor)
    }

    fn stereo_pair(&self) -> Result<[Socket; 2], CalibrationError> {
        let pair = self.stereo_rectification_data.as_ref();
        let stated = pair.map(|pair| [pair.left_camera_socket, pair.right_camera_socket]);
        // DepthAI writes -1 for a socket that was never set.
        let sockets = stated.filter(|[left, right]| *left >= 0 && left != right).unwrap_or(USUAL_PAIR);
        if sockets.iter().any(|socket| self.sensor(*socket).is_none()) {
            let held: Vec<_> = self.camera_data.iter().map(|(socket, _)| socket.to_string()).collect();
            return Err(CalibrationError::Oak(format!(
                "it has no stereo pair in sockets {sockets:?}, only cameras in [{:.100}]; \
                 leftCameraSocket and rightCameraSocket in stereoRectificationData choose the pair",
                held.join(", ")
            )));
        }
        Ok(sockets)
    }

    fn camera(&self, socket: Socket) -> Result<(Camera, Size), CalibrationError> {
        let sensor = self.sensor(socket).ok_or_else(|| CalibrationError::Missing(format!("camera {socket}")))?;
        let matrix = value(socket, "intrinsicMatrix", &sensor.intrinsic_matrix.concat());
        if sensor.intrinsic_matrix.iter().flatten().all(|number| *number == 0.0) {
            return Err(matrix.bad("is empty: the camera was never calibrated, so use `trepang calibrate`"));
        }
        let (focal, centre) = matrices::pinhole(&matrix)?;
        // The camera stores fourteen terms, whatever its lens model.
        let distortion = match (sensor.camera_type, sensor.distortion_coeff.first_chunk()) {
            (PERSPECTIVE, Some(_)) => matrices::rational(&sensor.distortion_coeff),
            (FISHEYE, Some(&k)) => Distortion::Fisheye { k },
            (_, None) => return Err(value(socket, "distortionCoeff", &[]).bad("has fewer than 4 numbers")),
            (other, _) => {
                let problem = format!("is {other}, not perspective (0) or fisheye (1); use `trepang calibrate`");
                return Err(value(socket, "cameraType", &[]).bad(problem));
            }
        };
        let size = matrices::size([sensor.width, sensor.height], &value(socket, "width", &[]))?;
        Ok((Camera::new(focal, centre, distortion), size))
    }

    /// From the left sensor's frame to the right one's, by way of the first sensor that both are linked to.
    fn pose(&self, left: Socket, right: Socket) -> Result<IsometryMatrix3<f64>, CalibrationError> {
        let right_chain = self.chain(right);
        let Some(shared) = self.chain(left).into_iter().find(|socket| right_chain.contains(socket)) else {
            return Err(CalibrationError::Oak(format!(
                "no extrinsics link cameras {left} and {right}; use `trepang calibrate`"
            )));
        };
        Ok(self.pose_along_chain(right, shared)?.inverse() * self.pose_along_chain(left, shared)?)
    }

    fn link(&self, socket: Socket) -> Option<&Link> {
        self.sensor(socket)?.extrinsics.as_ref().filter(|link| link.to_camera_socket >= 0)
    }

    /// `first` and the sockets that it leads to, in order.
    fn chain(&self, first: Socket) -> Vec<Socket> {
        /// More than any board has. It also ends a chain that runs in a circle.
        const MOST_SOCKETS: usize = 16;
        let next = |socket: &Socket| self.link(*socket).map(|link| link.to_camera_socket);
        std::iter::successors(Some(first), next).take(MOST_SOCKETS).collect()
    }

    /// `last` lies on the chain of `first`.
    fn pose_along_chain(&self, first: Socket, last: Socket) -> Result<IsometryMatrix3<f64>, CalibrationError> {
        let mut pose = IsometryMatrix3::identity();
        let mut socket = first;
        while socket != last
            && let Some(link) = self.link(socket)
        {
            pose = link.pose(socket)? * pose;
            socket = link.to_camera_socket;
        }
        Ok(pose)
    }
}

impl Link {
    fn pose(&self, socket: Socket) -> Result<IsometryMatrix3<f64>, CalibrationError> {
        if let Some(unit) = self.length_unit.filter(|unit| *unit != CENTIMETRES) {
            let problem = format!("is {unit}; write the translation in centimetres, and set it to {CENTIMETRES}");
            return Err(value(socket, "lengthUnit", &[]).bad(problem));
        }
        let turn = value(socket, "rotationMatrix", &self.rotation_matrix.concat());
        let rotation = matrices::rotation(Matrix3::from_row_slice(&turn.numbers::<9>()?), &turn)?;
        let Offset { x, y, z } = self.translation;
        let offset = Point::new(x, y, z) * Unit::CENTIMETRE.millimetres();
        Ok(IsometryMatrix3::from_parts(offset.into(), rotation))
    }
}

fn value(socket: Socket, key: &str, numbers: &[f64]) -> Value {
    Value::of_numbers(&format!("camera {socket}'s {key}"), numbers)
}
