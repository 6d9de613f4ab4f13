//! Kernels are plain loops over `LANES` values, compiled once for each instruction set and chosen at run time.
//!
//! Rust never reorders or fuses floating-point operations, so AVX2, AVX-512 and NEON give the same bits.

pub const LANES: usize = 16;
pub type Lanes<T = f32> = [T; LANES];

/// Only what is inlined into the block gets the wider instructions, so its callees are `#[inline(always)]`.
macro_rules! widest {
    ($kernel:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || $kernel,
        )
    };
}
pub(crate) use widest;

/// The bound makes the closure `FnOnce` only. Any other is called through a shim that is not inlined.
#[inline(always)]
pub fn dispatch<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// `std::array::from_fn`, but sure to be inlined.
#[inline(always)]
pub fn lanes<T: Copy + Default>(mut value: impl FnMut(usize) -> T) -> Lanes<T> {
    let mut out = [T::default(); LANES];
    for (lane, out) in out.iter_mut().enumerate() {
        *out = value(lane);
    }
    out
}

#[inline(always)]
pub fn add(sums: &mut Lanes, term: impl Fn(usize) -> f32) {
    *sums = lanes(|lane| sums[lane] + term(lane));
}

#[inline(always)]
pub fn total(sums: Lanes) -> f32 {
    let quarters: [f32; 4] =
        std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}
