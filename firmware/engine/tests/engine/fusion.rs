use trepang_engine::fusion::Fusion;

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
