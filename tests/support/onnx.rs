//! Writes tiny real ONNX models whose output is a chosen table.

use tempfile::NamedTempFile;

const FLOAT: u64 = 1;
const FLOAT16: u64 = 10;

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value > 127 {
        bytes.push(value as u8 | 128);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn nested(field: u64, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [varint(field << 3 | 2), varint(bytes.as_ref().len() as u64), bytes.as_ref().to_vec()].concat()
}

fn node(operator: &str, inputs: &[&str], output: &str) -> Vec<u8> {
    nested(
        1,
        [inputs.iter().flat_map(|input| nested(1, input)).collect(), nested(2, output), nested(4, operator)].concat(),
    )
}

/// OpenVINO draws these itself. It leaves the other random operators to the CPU, where every session draws the same.
fn random_normal(shape: &[u64], output: &str) -> Vec<u8> {
    const INTEGERS: u64 = 7;
    let attribute =
        [nested(1, "shape"), shape.iter().flat_map(|&side| number(8, side)).collect(), number(20, INTEGERS)];
    nested(1, [nested(2, output), nested(4, "RandomNormal"), nested(5, attribute.concat())].concat())
}

pub struct Model {
    /// Zero is a dynamic side.
    pub input: Vec<u64>,
    /// The output, less its leading batch axis.
    pub table: Vec<Vec<f32>>,
    pub half_precision: bool,
    /// Multiplies the table by random numbers, as a broken engine might.
    pub erratic: bool,
    pub metadata: Vec<(&'static str, &'static str)>,
}

impl Model {
    pub fn save(&self) -> NamedTempFile {
        self.save_with(None)
    }

    pub fn save_with(&self, second: Option<&[Vec<f32>]>) -> NamedTempFile {
        let element = if self.half_precision { FLOAT16 } else { FLOAT };
        let value = |name: &str, shape: &[u64]| {
            let sides = shape.iter().flat_map(|&side| nested(1, if side == 0 { Vec::new() } else { number(1, side) }));
            [nested(1, name), nested(2, nested(1, [number(1, element), nested(2, sides.collect::<Vec<_>>())].concat()))]
                .concat()
        };
        let output = |(table, index): (&[Vec<f32>], usize)| {
            let (name, output) = (&format!("table{index}"), &format!("output{index}"));
            let shape = [1, table.len() as u64, table[0].len() as u64];
            let raw = table.iter().flatten().flat_map(|&value| match self.half_precision {
                true => half::f16::from_f32(value).to_le_bytes().to_vec(),
                false => value.to_le_bytes().to_vec(),
            });
            let sides = shape.map(|side| number(1, side)).concat();
            [
                match self.erratic {
                    true => [
                        random_normal(&shape, "signed"),
                        node("Abs", &["signed"], "noise"),
                        node("Mul", &[name, "noise"], output),
                    ]
                    .concat(),
                    false => node("Identity", &[name], output),
                },
                nested(5, [sides, number(2, element), nested(8, name), nested(9, raw.collect::<Vec<_>>())].concat()),
                nested(12, value(output, &shape)),
            ]
            .concat()
        };
        let outputs = [&self.table[..]].into_iter().chain(second).zip(0..).flat_map(output).collect();
        let graph = [nested(2, "test"), nested(11, value("images", &self.input)), outputs];
        let metadata =
            self.metadata.iter().flat_map(|(key, value)| nested(14, [nested(1, key), nested(2, value)].concat()));
        let file = NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            [number(1, 8), nested(7, graph.concat()), nested(8, number(2, 17)), metadata.collect()].concat(),
        )
        .unwrap();
        file
    }
}
