//! The types of number that an array can hold.

type Convert = fn(&[u8], bool, &mut [f64]);

#[derive(Clone, Copy)]
pub(super) struct Element {
    pub(super) size: usize,
    /// Whether its bytes are those of an `f64` on this machine.
    pub(super) is_native: bool,
    is_big_endian: bool,
    convert: Convert,
}

impl Element {
    /// The type that NumPy describes as, say, `<f8`.
    pub(super) fn parse(description: &str) -> Option<Self> {
        let (order, kind) = description.split_at_checked(1)?;
        let is_big_endian = match order {
            "<" => false,
            ">" => true,
            "|" | "=" => cfg!(target_endian = "big"),
            _ => return None,
        };
        macro_rules! through {
            ($type:ty, $widen:expr) => {
                |bytes, is_big_endian, values| {
                    each(bytes, is_big_endian, values, |b| $widen(<$type>::from_le_bytes(b)))
                }
            };
        }
        let convert: Convert = match kind {
            "f8" => through!(f64, f64::from),
            "f4" => through!(f32, f64::from),
            "f2" => through!(u16, half),
            // NumPy's longdouble means whatever the processor has.
            "f16" if cfg!(target_arch = "x86_64") => through!(u128, extended),
            "i8" => through!(i64, |number| number as f64),
            "i4" => through!(i32, f64::from),
            "i2" => through!(i16, f64::from),
            "i1" => through!(i8, f64::from),
            "u8" => through!(u64, |number| number as f64),
            "u4" => through!(u32, f64::from),
            "u2" => through!(u16, f64::from),
            "u1" | "b1" => through!(u8, f64::from),
            _ => return None,
        };
        let is_native = kind == "f8" && is_big_endian == cfg!(target_endian = "big");
        Some(Self { size: kind[1..].parse().ok()?, is_native, is_big_endian, convert })
    }

    pub(super) fn convert(&self, bytes: &[u8], values: &mut [f64]) {
        (self.convert)(bytes, self.is_big_endian, values);
    }
}

fn each<const SIZE: usize>(
    bytes: &[u8],
    is_big_endian: bool,
    values: &mut [f64],
    from_little_endian: impl Fn([u8; SIZE]) -> f64,
) {
    for (value, mut bytes) in values.iter_mut().zip(bytes.as_chunks().0.iter().copied()) {
        if is_big_endian {
            <[u8; SIZE]>::as_mut_slice(&mut bytes).reverse();
        }
        *value = from_little_endian(bytes);
    }
}

/// IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction.
fn half(bits: u16) -> f64 {
    const UNIT: f64 = 1.0 / (1 << 24) as f64;
    let (exponent, fraction) = ((bits >> 10) & 31, u64::from(bits & 1023));
    let size = match (exponent, fraction) {
        (0, _) => fraction as f64 * UNIT,
        (31, 0) => f64::INFINITY,
        (31, _) => f64::NAN,
        _ => ((1024 + fraction) << (exponent - 1)) as f64 * UNIT,
    };
    if bits >> 15 == 1 { -size } else { size }
}

/// The 80 bits of x87: a sign, 15 bits of exponent and a whole 64-bit significand.
fn extended(bits: u128) -> f64 {
    let (exponent, significand) = ((bits >> 64) as i32 & 0x7fff, bits as u64);
    let power = exponent - 16_383 - 63;
    let size = match exponent {
        0x7fff if significand << 1 != 0 => f64::NAN,
        _ => significand as f64 * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2),
    };
    if (bits >> 79) & 1 == 1 { -size } else { size }
}
