use serde_json::json;
use trepang_desk::simulator::OPTICS;
use trepang_wire::Faults;

use crate::{frames::*, harness::*};

#[test]
fn each_fault_in_a_picture_is_named_gives_no_length_and_is_forgotten() {
    let model = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&model, true_trunk_model()).unwrap();
    for fault in PICTURE_FAULTS {
        let folder = tempfile::tempdir().unwrap();
        for (index, (take, fault)) in [(0, fault), (1, fault), (2, fault), (1, Faults::empty())].into_iter().enumerate()
        {
            side_by_side(take, fault).save(folder.path().join(format!("{index}.bmp"))).unwrap();
        }
        let outcome = succeed(
            trepang("replay")
                .arg(folder.path())
                .arg("--calib")
                .arg(&*SCENE)
                .args(["--optics", OPTICS, "--json", "--model"])
                .arg(model.path()),
        );
        let [.., faulty, sound] = &outcome.records("frame")[..] else { panic!("too few frames") };
        assert_eq!([&faulty["faults"], &sound["faults"]], [&json!([fault.to_string()]), &json!([])]);
        assert_eq!(faulty["animals"][0]["flags"], json!(["camera_fault"]));
        assert!(is_right(number(&sound["animals"][0]["length_mm"])), "{sound}");
    }
}
