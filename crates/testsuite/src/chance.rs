//! The random choices that the generators and the hosts make.

use fastrand::Rng;

pub(crate) trait Chance {
    fn one_in(&mut self, odds: u32) -> bool;
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T;
    /// Mostly small, and often at the edge of a type, a shift count or an encoding.
    fn integer(&mut self) -> i64;
    fn float(&mut self) -> f64;
}

impl Chance for Rng {
    fn one_in(&mut self, odds: u32) -> bool {
        self.u32(..odds) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.u32(..choices.len() as u32) as usize]
    }

    fn integer(&mut self) -> i64 {
        let power = 1i64 << self.pick(&[3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 31, 32, 63]);
        match self.u8(..12) {
            0..=2 => self.i64(0..=1),
            3..=5 => self.i64(-2..=9),
            6 => self.pick(&[-1, 16, 24, 31, 32, 48, 56, 63, 64]),
            7 => power,
            8 => power.wrapping_sub(1),
            9 => power.wrapping_neg().wrapping_add(self.i64(-1..=1)),
            10 => self.i64(-200..2000),
            _ => self.i64(..),
        }
    }

    fn float(&mut self) -> f64 {
        match self.u8(..4) {
            0 => self.pick(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e-310]),
            1 => f64::from(self.i16(..)) / 8.0,
            _ => self.integer() as f64,
        }
    }
}
