use trepang_vision::{
    fusion::{Fusion, View},
    geometry::{Bounds, Pixel, Size},
    image::{Format, Layout, Picture},
    motion::Motion,
    tracks::{Animal, Candidate, MAX_TRACKS, Tracker},
    views::{Cover, Views},
};
use trepang_wire::Flags;

const SIZE: Size = Size::new(1280, 720);

fn view(length: f64) -> View {
    View { length, own_sigma: 0.01 * length, shared_sigma: 0.05 * length, breadth: Some(40.0) }
}

/// `frame` gives the centre, score and result of each detection.
fn follow(frames: usize, slide: Pixel, frame: impl Fn(usize) -> Vec<(Pixel, f32, Result<View, Flags>)>) -> Vec<Animal> {
    let (mut tracker, mut animals) = (Tracker::new(SIZE, Cover::Ignored, 0.35), Vec::new());
    for index in 0..frames {
        tracker.advance(index as f64 / 15.0, Some(slide));
        let found = frame(index);
        let candidates: Vec<_> = found
            .iter()
            .map(|&(centre, score, _)| Candidate::new(Bounds::around([centre]).grown(30.0), score, 0.5))
            .collect();
        for (track, (_, _, result)) in tracker.associate(&candidates).into_iter().zip(found) {
            track.map(|track| tracker.observe(track, result));
        }
        animals.extend(tracker.ended());
    }
    tracker.finish();
    animals.iter().chain(tracker.ended()).copied().collect()
}

#[test]
fn neighbours_keep_their_own_tracks_through_fast_motion_and_missed_frames() {
    let animals = follow(14, Pixel::new(80.0, 0.0), |index| {
        let animal = |x: f64, length| (Pixel::new(x + 80.0 * index as f64, 300.0), 0.8, Ok(view(length)));
        if (4..9).contains(&index) { Vec::new() } else { vec![animal(40.0, 100.0), animal(120.0, 200.0)] }
    });
    let found: Vec<_> = animals.iter().map(|animal| (animal.estimate.unwrap().length.round(), animal.views)).collect();
    assert_eq!(found, [(100.0, 9), (200.0, 9)]);
}

#[test]
fn a_flicker_or_a_weak_detection_is_no_animal_but_a_single_photo_is_enough() {
    let seen = |score| vec![(Pixel::new(300.0, 300.0), score, Ok(view(150.0)))];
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
        tracker.name(id);
        tracker.observe(id, Ok(view(100.0)));
        records += tracker.ended().len();
    }
    tracker.finish();
    assert_eq!((tracker.evicted, records + tracker.ended().len()), (10, MAX_TRACKS + 10));
}

#[test]
fn fusion_ignores_outliers_keeps_the_shared_error_and_refuses_disagreement() {
    let fuse = |lengths: &[f64]| {
        let mut fusion = Fusion::default();
        lengths.iter().for_each(|&length| fusion.add(view(length)));
        fusion.estimate()
    };
    let fused = fuse(&[199.0, 201.0, 200.0, 120.0, 200.5, 199.5].repeat(50)).unwrap();
    assert!((fused.length - 200.0).abs() < 0.5 && (9.9..10.5).contains(&fused.sigma), "{fused:?}");
    assert_eq!(fuse(&[100.0, 150.0, 200.0, 260.0]), None);
}

#[test]
fn the_pictures_slide_is_found_under_a_fixed_lamp() {
    let film = |slide: [usize; 2]| -> Vec<u8> {
        let shade = |index: usize| {
            let (x, y) = (index % SIZE.width, index / SIZE.width);
            let pebble =
                fastrand::Rng::with_seed(((x + 999 - slide[0]) / 31 * 1000 + (y + 999 - slide[1]) / 27) as u64)
                    .u8(..30);
            pebble + (200.0 - (x as f64 - 640.0).hypot(y as f64 - 360.0) / 4.0) as u8
        };
        (0..SIZE.area()).map(shade).collect()
    };
    let mut motion = Motion::default();
    let mut follow =
        |bytes: &[u8]| motion.follow(&Picture::new(bytes, Layout::packed(SIZE, Format::Grey)).unwrap().brightness());
    assert_eq!(follow(&film([0, 0])), None);
    assert!((follow(&film([47, 130])).unwrap() - Pixel::new(47.0, 130.0)).norm() < 8.0);
    assert_eq!(follow(&vec![90; SIZE.area()]), None);
}

/// `c` and `x` are checks that find it clear and covered, `o` is an overhang, and a digit a view of that many hundred.
fn outcome(story: &str) -> Result<f64, Flags> {
    let mut views = Views::new(Cover::Unchecked);
    for event in story.chars() {
        match event.to_digit(10) {
            Some(hundreds) => drop(views.add(Ok(view(100.0 * f64::from(hundreds))))),
            None if event == 'o' => drop(views.add(Err(Flags::COVERED))),
            None => views.check(event == 'x'),
        }
    }
    views.estimate().map(|estimate| estimate.length.round())
}

#[test]
fn only_views_between_clear_checks_count_once_an_animal_was_covered() {
    for (story, expected) in [
        ("22", Err(Flags::OCCLUSION_UNCHECKED)),
        ("2c2", Ok(200.0)),
        ("1x111", Err(Flags::COVERED)),
        ("1c111x1", Err(Flags::COVERED)),
        ("1x1c111", Err(Flags::COVERED)),
        ("2c2c11111x111", Ok(200.0)),
        ("111x111c2c11111", Ok(200.0)),
        ("c1oo1o", Err(Flags::COVERED)),
        ("c222o22", Ok(200.0)),
    ] {
        assert_eq!(outcome(story), expected, "{story}");
    }
}
