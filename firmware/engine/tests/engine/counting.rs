use trepang_engine::{
    counting::{Evidence, Opinion},
    cover::Cover,
    detection::Candidate,
    tracker::Tracker,
};
use trepang_vision::geometry::{Bounds, Pixel, Size};

/// One letter an event.
///
/// | Letters | Event |
/// |---|---|
/// | `T`, `t` | The trunk model is sure of it, or scores it weakly |
/// | `.` | The trunk model misses it |
/// | `L`, `l`, `d` | The second look is sure, undecided, or doubts it |
/// | `B` | Only O2RNet sees it, and is sure |
/// | `n`, `f` | O2RNet sees nothing there, or a fragment of another animal |
fn evidence(story: &str) -> Evidence {
    let mut evidence = Evidence::default();
    for event in story.chars() {
        match event {
            'T' => evidence.add_traced(1.0),
            't' => evidence.add_traced(-1.3),
            '.' => evidence.add_miss(),
            'L' => evidence.add_look(3.5, false),
            'l' => evidence.add_look(0.0, false),
            'd' => evidence.add_look(-4.0, false),
            'B' => evidence.add_untraced(1.0),
            _ => evidence.add_opinion(Opinion { is_seen: false, is_sure: false, is_fragment: event == 'f' }),
        }
    }
    evidence
}

#[test]
fn the_networks_evidence_decides_together() {
    for (story, is_animal, why) in [
        ("TLTL", true, "two clear views are enough"),
        ("tLtL", true, "an unfamiliar species scores low, and the second look knows it"),
        ("tltltl", false, "neither is convinced"),
        ("TdTdTdTTTTTTTT", false, "a coral, however often it is seen"),
        ("tLntLntLn", true, "O2RNet cannot strike out what the second look is sure of"),
        ("TnTnT", false, "with no second look, it can"),
        ("BLB", true, "O2RNet adds what the trunk model missed"),
        ("BdBdBBB", false, "but not what the second look doubts"),
        ("TLfTLf", false, "a part of another animal"),
        ("TL.", false, "one view of something that then vanished"),
        ("Tl", false, "one middling view"),
        ("TlT........................................", false, "a flicker in fast video"),
        ("TT", true, "a user's own detector, with no other network"),
        ("tttttttt", false, "the same below its sure score"),
    ] {
        assert_eq!(evidence(story).is_animal(false, false), is_animal, "{story}: {why}");
    }
}

#[test]
fn the_verdict_does_not_depend_on_the_frame_rate() {
    let mut rng = fastrand::Rng::with_seed(12);
    for _ in 0..300 {
        let slow: String =
            (0..rng.usize(..6)).map(|_| rng.choice(['T', 't', '.']).unwrap()).chain(['t', 't']).collect();
        let look = rng.choice(["L", "l", "d", ""]).unwrap();
        let [slow, fast] = [1, 15].map(|times| evidence(&(slow.repeat(times) + look)).is_animal(false, false));
        assert_eq!(slow, fast);
    }
}

#[test]
fn a_part_of_an_animal_or_a_second_box_on_it_is_never_another_animal() {
    let boxed = |from: f64, to: f64| {
        Candidate::new(Bounds { min: Pixel::new(from, 300.0), max: Pixel::new(to, 360.0) }, 0.9, 0.5)
    };
    let (whole, head, tail) = (boxed(200.0, 600.0), boxed(200.0, 250.0), boxed(540.0, 605.0));
    let mut tracker = Tracker::new(Size::new(1280, 720), Cover::Ignored, 0.35);
    for (index, seen) in [whole, whole, head, tail, head, whole, tail].into_iter().enumerate() {
        tracker.advance(index as f64 / 2.0, Some(Pixel::zeros()));
        assert_eq!(tracker.associate(&[seen])[0], Some(1), "frame {index}");
        for part in [head, tail] {
            assert_eq!(tracker.sight_untraced(part, |id| id == 1), None, "frame {index}");
        }
    }
    tracker.finish();
    assert_eq!(tracker.take_ended().count(), 1);
}
