//! Text, and numbers in text.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

/// The text of a whole file. UTF-8 is not copied.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Reads a number, also with Fortran's D exponent or a typographic minus.
#[inline]
pub(crate) fn number(word: &[u8]) -> Option<f64> {
    fast_float2::parse(word).ok().or_else(|| {
        let plain = str::from_utf8(word).ok()?.replace(['D', 'd'], "e").replace('−', "-");
        fast_float2::parse(plain).ok()
    })
}

/// The number that `text` starts with, correctly rounded, and its length.
#[inline(always)]
pub(crate) fn leading_number(text: &[u8]) -> Option<(f64, usize)> {
    // The signs in data are random, so a branch on them would be mispredicted half the time.
    let sign = usize::from(*text.first()? == b'-');
    let digits = &text[sign..];
    if !digits.first()?.is_ascii_digit() {
        return None;
    }
    let (size, length) =
        short_decimal(digits).or_else(|| fast_float2::parse_partial(digits).ok())?;
    Some((f64::from_bits(size.to_bits() | (sign as u64) << 63), sign + length))
}

/// Reads up to seven digits on each side of a point, the decimals all at once. The digits and the
/// power of ten are both exact doubles, so their quotient is correctly rounded.
#[inline(always)]
fn short_decimal(text: &[u8]) -> Option<(f64, usize)> {
    const POWERS: [u32; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
    const EACH: u64 = 0x0101_0101_0101_0101;
    let (mut whole, mut point) = (0, 0);
    while let digit @ b'0'..=b'9' = *text.get(point).filter(|_| point < 8)? {
        (whole, point) = (10 * whole + i64::from(digit - b'0'), point + 1);
    }
    if text[point] != b'.' {
        return (text[point] | 0x20 != b'e').then_some((whole as f64, point));
    }
    let bytes = text[point + 1..].first_chunk::<8>()?;
    let digits = u64::from_le_bytes(*bytes) ^ (0x30 * EACH);
    let count = ((digits.wrapping_add(0x76 * EACH) | digits) & (0x80 * EACH)).trailing_zeros() / 8;
    if bytes.get(count as usize)? | 0x20 == b'e' {
        return None;
    }
    // Neighbouring digits are joined into pairs, fours and then all eight.
    let digits = digits << 8 << (56 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let decimals = (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64;
    let power = POWERS[count as usize];
    Some((
        (whole * i64::from(power) + decimals) as f64 / f64::from(power),
        point + 1 + count as usize,
    ))
}

/// The start of `text`, in quotes, for a message.
pub(crate) fn quoted(text: &[u8]) -> String {
    let shown: String =
        String::from_utf8_lossy(&text[..text.len().min(200)]).chars().take(40).collect();
    format!("{shown:?}")
}

/// Appends the shortest digits that read back as `value`.
pub(crate) fn push_number(text: &mut Vec<u8>, value: f64) {
    text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

/// Writes `count` lines of about `width` numbers each, which `format` produces in parallel.
pub(crate) fn write_lines(
    out: &mut dyn Write,
    count: usize,
    width: usize,
    format: impl Fn(Range<usize>, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    const PIECES_AT_ONCE: usize = 64;
    let step = (16_384 / width.max(1)).max(1);
    let piece = |start: usize| {
        let mut text = Vec::new();
        format(start..count.min(start + step), &mut text);
        text
    };
    if count <= step {
        return out.write_all(&piece(0));
    }
    let starts: Vec<usize> = (0..count).step_by(step).collect();
    starts.chunks(PIECES_AT_ONCE).try_for_each(|starts| {
        let texts: Vec<_> = starts.par_iter().map(|&start| piece(start)).collect();
        texts.iter().try_for_each(|text| out.write_all(text))
    })
}
