//! The whole engine, on a filmed line, with networks that give chosen answers.

use trepang_engine::{
    Engine, Settings,
    cover::OcclusionBox,
    cover_checks::OcclusionSettings,
    detection::{Detection, Detections},
    host::{FillStrips, Host, NetworkFailed},
    input::{Answer, Frame, Input},
    report::{Report, Uncounted},
};
use trepang_vision::{
    correction::{Correction, Refined},
    geometry::Bounds,
    image::{Format, Layout, Picture},
    trunk::Trunk,
};
use trepang_wire::{Faults, Flags};

use crate::{
    bed::{Bed, SIZE, expose, rig_at},
    detection, straight,
};

const WITH_O2RNET: Settings = Settings {
    has_second_look: false,
    has_refiner: false,
    occlusion: Some(OcclusionSettings { sure_score: 0.5, may_veto: true }),
};

#[derive(Default)]
struct Networks {
    log_odds: f32,
    /// Given once.
    correction: Option<Correction>,
}

impl Host for Networks {
    fn look(&mut self, _: &Picture, _: &Bounds) -> Result<f32, NetworkFailed> {
        Ok(self.log_odds)
    }

    fn refine(&mut self, _: FillStrips) -> Result<Option<Refined>, NetworkFailed> {
        Ok(self.correction.take().map(|correction| Refined { correction, cut_off: 0.0 }))
    }
}

struct Flight {
    engine: Engine,
    networks: Networks,
    bed: Bed,
    light: [Vec<f64>; 2],
    frames: u32,
    detected: Vec<Detection>,
    /// What O2RNet answers. `None` while it is still at work.
    boxes: Option<Vec<OcclusionBox>>,
    checks_started: u32,
}

impl Flight {
    /// The detector finds the line, and O2RNet sees it in the open.
    fn new(settings: Settings) -> Self {
        let bed = Bed::new(1);
        let found = detection(Trunk::through(&bed.line()).unwrap(), &SIZE.bounds());
        let bounds = found.candidate.bounds;
        Self {
            engine: Engine::new(rig_at(0.0), settings),
            networks: Networks::default(),
            light: bed.film(&rig_at(0.0)),
            bed,
            frames: 0,
            detected: vec![found],
            boxes: Some(vec![OcclusionBox {
                is_sea_cucumber: true,
                score: 0.9,
                bounds,
                covered: 0.0,
                covered_by: None,
            }]),
            checks_started: 0,
        }
    }

    fn frame(&mut self, time_s: f64) -> Report {
        self.frames += 1;
        // Frames that are exactly alike would be a frozen camera.
        let gain = 1.0 - 0.02 * f64::from(self.frames % 2);
        let bytes = self.light.each_ref().map(|light| expose(light, gain, 1.0));
        let eyes = bytes.each_ref().map(|bytes| Picture::new(bytes, Layout::packed(SIZE, Format::Grey)).unwrap());
        let mut detections = Detections::default();
        self.detected.iter().for_each(|&found| detections.add(found));
        self.run(Input::Frame(&Frame { time_s, eyes }, &detections))
    }

    fn run(&mut self, input: Input) -> Report {
        let bytes = expose(&self.light[0], 1.0, 1.0);
        let picture = &Picture::new(&bytes, Layout::packed(SIZE, Format::Grey)).unwrap();
        let answer = self.boxes.as_ref().map_or(Answer::NotYet, |boxes| Answer::Found { picture, boxes });
        let mut report = Report::new();
        let mut requests = self.engine.step(input, &mut self.networks, &mut report);
        loop {
            self.checks_started += u32::from(requests.start_check);
            if !requests.answer {
                return report;
            }
            requests = self.engine.step(Input::Answer(answer), &mut self.networks, &mut report);
        }
    }

    fn has_right_length(&self, report: &Report) -> bool {
        report.sightings[0].view.is_ok_and(|view| (view.length / self.bed.line_length_mm() - 1.0).abs() < 0.03)
    }
}

fn tracks(report: &Report) -> Vec<u32> {
    report.sightings.iter().map(|sighting| sighting.track).collect()
}

fn interruptions(time_s: f64) -> [Input<'static>; 3] {
    [Input::Gap { time_s }, Input::Stop { time_s }, Input::End { time_s }]
}

#[test]
fn a_new_length_is_checked_in_its_own_frame_and_then_at_intervals() {
    let mut flight = Flight::new(WITH_O2RNET);
    for (time_s, checks) in [(0.0, 1), (0.3, 1), (0.6, 1), (0.7, 2), (1.0, 2), (1.4, 3)] {
        let report = flight.frame(time_s);
        assert!(flight.has_right_length(&report), "{report:?}");
        assert_eq!(flight.checks_started, checks, "{time_s}");
    }
}

#[test]
fn an_interruption_ends_open_tracks_and_their_numbers_are_not_used_again() {
    for interruption in interruptions(0.2) {
        let mut flight = Flight::new(WITH_O2RNET);
        assert_eq!([0.0, 0.1].map(|time_s| tracks(&flight.frame(time_s))), [[1], [1]]);
        let ended = flight.run(interruption).animals;
        assert_eq!(ended.iter().map(|animal| (animal.track, animal.views)).collect::<Vec<_>>(), [(1, 2)]);
        assert_eq!(flight.run(interruption).animals, []);
        assert_eq!(tracks(&flight.frame(0.3)), [2]);
    }
}

#[test]
fn a_drawn_track_outlasts_a_gap_and_a_stop_but_not_the_end() {
    let mut flight = Flight::new(Settings::default());
    flight.detected = vec![Detection::drawn(7, false, flight.detected[0].trunk, 0.0)];
    flight.frame(0.0);
    assert_eq!(interruptions(0.1).map(|input| flight.run(input).animals.len()), [0, 0, 1]);
}

#[test]
fn an_answer_about_a_frame_before_an_interruption_is_not_used_after_it() {
    for interruption in interruptions(0.1) {
        let mut flight = Flight::new(WITH_O2RNET);
        let late_answer = flight.boxes.take();
        flight.detected.clear();
        flight.frame(0.0);
        flight.run(interruption);
        flight.boxes = late_answer;
        assert_eq!(tracks(&flight.frame(0.3)), [0; 0]);
        assert_eq!(flight.checks_started, 2);
    }
}

#[test]
fn the_pictures_slide_is_not_carried_across_an_interruption() {
    let mut flight = Flight::new(Settings::default());
    for time_s in [0.0, 0.1] {
        flight.frame(time_s);
        flight.light.iter_mut().for_each(|light| light.rotate_right(120 * SIZE.width));
    }
    flight.run(Input::Stop { time_s: 0.2 });
    // A plain picture shows no slide, so the last known one would be used.
    flight.light.iter_mut().for_each(|light| light.fill(0.5));
    let first = tracks(&flight.frame(0.3));
    assert_eq!(tracks(&flight.frame(0.4)), first);
}

#[test]
fn an_answer_that_never_comes_is_a_fault_until_it_does() {
    let mut flight = Flight::new(WITH_O2RNET);
    let late_answer = flight.boxes.take();
    assert_eq!(flight.frame(0.0).sightings[0].flags(), Flags::OCCLUSION_UNCHECKED);
    let faults: Vec<_> = (1..=8).map(|second| flight.frame(second.into()).faults).collect();
    assert_eq!([faults[1], faults[7]], [Faults::empty(), Faults::MODEL_FAILED]);
    flight.run(Input::Stop { time_s: 8.5 });
    assert_eq!(flight.frame(9.0).faults, Faults::MODEL_FAILED);
    flight.boxes = late_answer;
    flight.frame(10.0);
    let report = flight.frame(11.0);
    assert!(flight.has_right_length(&report), "{report:?}");
}

#[test]
fn a_correction_is_carried_to_later_frames_only_if_it_could_be_measured() {
    for (correction, first, second) in [(straight(0.0, 0.8, 0.0), Some(0.8), 0.9), (straight(0.0, 1.0, 5.0), None, 1.0)]
    {
        let mut flight = Flight::new(Settings { has_refiner: true, ..Settings::default() });
        flight.networks.correction = Some(Correction { breadth: 0.0, ..correction });
        let true_length = flight.bed.line_length_mm();
        let mut share =
            |time_s| Some((10.0 * flight.frame(time_s).sightings[0].view.ok()?.length / true_length).round() / 10.0);
        assert_eq!([share(0.0), share(0.1)], [first, Some(second)]);
    }
}

#[test]
fn a_track_that_gives_no_record_is_counted_with_its_reason() {
    let none = Uncounted::default();
    let with_second_look = Settings { has_second_look: true, ..Settings::default() };
    for (settings, sightings, expected) in [
        (Settings::default(), 3, none),
        (Settings::default(), 1, Uncounted { weak: 1, ..none }),
        (with_second_look, 3, Uncounted { doubted: 1, ..none }),
        (WITH_O2RNET, 3, Uncounted { vetoed: 1, ..none }),
    ] {
        let mut flight = Flight::new(settings);
        flight.networks.log_odds = -9.0;
        flight.boxes = Some(Vec::new());
        for second in 0..3 {
            if second == sightings {
                flight.detected.clear();
            }
            flight.frame(second.into());
        }
        let report = flight.run(Input::End { time_s: 3.0 });
        assert_eq!((report.uncounted, report.animals.len()), (expected, usize::from(expected == none)));
    }
}
