use trepang_engine::{
    cover::Cover,
    detection::Candidate,
    fusion::Observation,
    report::{Animal, MAX_TRACKS},
    tracker::Tracker,
};
use trepang_vision::geometry::{Bounds, Pixel, Size};
use trepang_wire::Flags;

use crate::observation;

const SIZE: Size = Size::new(1280, 720);

/// `frame` gives the centre, score and result of each detection.
fn follow(
    frames: usize,
    slide: Pixel,
    frame: impl Fn(usize) -> Vec<(Pixel, f32, Result<Observation, Flags>)>,
) -> Vec<Animal> {
    let (mut tracker, mut animals) = (Tracker::new(SIZE, Cover::Ignored, 0.35), Vec::new());
    for index in 0..frames {
        tracker.advance(index as f64 / 15.0, Some(slide));
        let found = frame(index);
        let candidates: Vec<_> = found
            .iter()
            .map(|&(centre, score, _)| Candidate::new(Bounds::around([centre]).grown(30.0), score, 0.5))
            .collect();
        for (track, (_, _, result)) in tracker.associate(&candidates).into_iter().zip(found) {
            if let Some(id) = track {
                tracker.get_mut(id).unwrap().observe(result);
            }
        }
        animals.extend(tracker.take_ended());
    }
    tracker.finish();
    animals.extend(tracker.take_ended());
    animals
}

#[test]
fn neighbours_keep_their_own_tracks_through_fast_motion_and_missed_frames() {
    let animals = follow(14, Pixel::new(80.0, 0.0), |index| {
        let animal = |x: f64, length| (Pixel::new(x + 80.0 * index as f64, 300.0), 0.8, Ok(observation(length)));
        if (4..9).contains(&index) { Vec::new() } else { vec![animal(40.0, 100.0), animal(120.0, 200.0)] }
    });
    let found: Vec<_> = animals.iter().map(|animal| (animal.estimate.unwrap().length.round(), animal.views)).collect();
    assert_eq!(found, [(100.0, 9), (200.0, 9)]);
}

#[test]
fn a_flicker_or_a_weak_detection_is_no_animal_but_a_single_photo_is_enough() {
    let seen = |score| vec![(Pixel::new(300.0, 300.0), score, Ok(observation(150.0)))];
    assert_eq!(follow(10, Pixel::zeros(), |index| if index == 4 { seen(0.9) } else { Vec::new() }), []);
    assert_eq!(follow(10, Pixel::zeros(), |_| seen(0.2)), []);
    assert_eq!(follow(10, Pixel::zeros(), |_| seen(0.45)), []);
    assert_eq!(follow(10, Pixel::zeros(), |index| seen(if index < 2 { 0.6 } else { 0.2 })), []);
    assert_eq!(follow(40, Pixel::zeros(), |index| seen(if index % 4 > 0 { 0.7 } else { 0.2 }))[0].views, 39);
    assert_eq!(follow(1, Pixel::zeros(), |_| seen(0.9)).len(), 1);
}

#[test]
fn an_unmeasured_animal_is_counted_with_its_reason_and_a_revisit_is_new() {
    let seen = vec![(Pixel::new(20.0, 300.0), 0.9, Err(Flags::CUT_OFF))];
    let animals = follow(60, Pixel::zeros(), |index| if (5..55).contains(&index) { Vec::new() } else { seen.clone() });
    let found: Vec<_> = animals.iter().map(|animal| (animal.track, animal.estimate, animal.flags)).collect();
    assert_eq!(found, [(1, None, Flags::CUT_OFF), (2, None, Flags::CUT_OFF)]);
}

#[test]
fn a_full_table_ends_old_tracks_and_loses_no_record() {
    let (mut tracker, mut records) = (Tracker::new(SIZE, Cover::Ignored, 0.35), 0);
    for id in 0..MAX_TRACKS as u32 + 10 {
        tracker.advance(f64::from(id), None);
        tracker.open_drawn(id);
        tracker.get_mut(id).unwrap().observe(Ok(observation(100.0)));
        records += tracker.take_ended().count();
    }
    tracker.finish();
    assert_eq!((tracker.evicted, records + tracker.take_ended().count()), (10, MAX_TRACKS + 10));
}

#[test]
fn a_far_animal_that_slides_slower_than_the_picture_keeps_its_track() {
    let rows = [40.0, 130.0, 250.0, 400.0, 590.0];
    let seen = |index: usize| vec![(Pixel::new(600.0, rows[index]), 0.8, Ok(observation(150.0)))];
    let animals = follow(rows.len(), Pixel::new(0.0, 170.0), seen);
    assert_eq!(animals.iter().map(|animal| animal.views).collect::<Vec<_>>(), [5]);
}
