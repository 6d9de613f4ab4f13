use trepang_engine::fusion::{Fusion, Observation};

use crate::observation;

#[test]
fn fusion_ignores_outliers_keeps_the_shared_error_and_refuses_disagreement() {
    let fuse = |lengths: &[f64]| {
        let mut fusion = Fusion::default();
        lengths.iter().for_each(|&length| fusion.add(observation(length)));
        fusion.estimate()
    };
    let fused = fuse(&[199.0, 201.0, 200.0, 120.0, 200.5, 199.5].repeat(50)).unwrap();
    assert!((fused.length - 200.0).abs() < 0.5 && (9.9..10.5).contains(&fused.sigma), "{fused:?}");
    assert_eq!(fuse(&[100.0, 150.0, 200.0, 260.0]), None);
}

#[test]
fn unrefined_lengths_neither_outweigh_nor_evict_refined_ones() {
    // Stereo alone is precise, and a carried correction adds the detector's jitter.
    let unrefined = Observation { length: 170.0, own_sigma: 1.0, shared_sigma: 21.0, breadth: None };
    let refined = Observation { length: 200.0, own_sigma: 5.0, shared_sigma: 6.0, breadth: None };
    for runs in [
        [(unrefined, 1), (refined, 2)],
        [(unrefined, 10), (refined, 2)],
        [(unrefined, 100), (refined, 5)],
        [(refined, 5), (unrefined, 100)],
    ] {
        let mut fusion = Fusion::default();
        for (observation, count) in runs {
            (0..count).for_each(|_| fusion.add(observation));
        }
        let fused = fusion.estimate().unwrap();
        assert!((fused.length - 200.0).abs() < 2.0 && (6.0..9.0).contains(&fused.sigma), "{runs:?}: {fused:?}");
    }
}
