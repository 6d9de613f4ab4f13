//! Looks just beyond each tip. The bed there should be farther away than the body, and not nearer.

use super::{
    limits::MOST_SHIFTS,
    patch::Patch,
    search::correlate,
    strip::{PerStation, STATIONS, Strip},
};

/// Half a window's side, in cells of two samples.
const REACH: usize = 4;
const LEAST_CORRELATION: f32 = 0.6;
const LEAST_LEAD: f32 = 0.2;
/// How much nearer than the tip a surface must be, and the nearest that is looked for, in body radii.
const NEARER: [f64; 2] = [0.9, 8.0];

pub fn at_either_tip(strip: &Strip, [left, right]: &[Patch; 2], disparities: &PerStation<f64>) -> bool {
    let shifts = (right.size().width - left.size().width + 1).min(MOST_SHIFTS / 2);
    [0, STATIONS - 1].into_iter().zip(strip.beyond_tips()).any(|(tip, beyond)| {
        let centre = beyond.map(|axis| (axis / 2.0) as usize);
        let span =
            |centre: usize, side: usize| centre.saturating_sub(REACH).min(side - 1)..side.min(centre + REACH + 1);
        let window = [span(centre.x, left.size().width), span(centre.y, left.size().height)];
        let shift_at = |radii: f64| {
            let disparity = disparities[tip]
                + (disparities[tip] * radii * strip.radius / strip.focal).abs().max(2.5).copysign(radii);
            (((strip.largest_disparity - disparity) / 2.0).ceil() as usize).min(shifts)
        };
        let [nearest, level, farthest] = [NEARER[1], NEARER[0], -NEARER[1]].map(shift_at);
        if nearest >= level || level >= farthest {
            return false;
        }
        let (start, mut correlations) = ([window[0].start + nearest, window[1].start], [0.0; MOST_SHIFTS / 2]);
        correlate(left, window, right, start, &mut correlations[..farthest - nearest]);
        let (nearer, farther) = correlations[..farthest - nearest].split_at(level - nearest);
        let [nearer, farther] = [nearer, farther].map(|correlations| correlations.iter().copied().fold(-1.0, f32::max));
        nearer >= LEAST_CORRELATION && nearer - farther >= LEAST_LEAD
    })
}
