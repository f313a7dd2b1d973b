//! Tells a content hash that a bundler put in a path from a word that a person chose.

const SEPARATORS: [char; 4] = ['/', '-', '_', '.'];

/// What baselines of the first release have in place of a hash.
const WILDCARD: &str = "*";

/// Any word may pass for a hash by chance, so of two that differ, one has to look random.
pub(crate) fn differ_only_in_hashes(one: &str, other: &str) -> bool {
    if one == other {
        return true;
    }
    for (hash, rest) in leading_hashes(one) {
        for (other_hash, other_rest) in leading_hashes(other) {
            let is_pair = hash != other_hash && (looks_random(hash) || looks_random(other_hash));
            if is_pair && differ_only_in_hashes(rest, other_rest) {
                return true;
            }
        }
    }
    let Some(separator) = one.find(SEPARATORS) else { return false };
    let (word, rest) = one.split_at(separator + 1);
    other.strip_prefix(word).is_some_and(|other_rest| differ_only_in_hashes(rest, other_rest))
}

/// Each way to split the text into something with the shape of a hash, and the rest.
fn leading_hashes(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let word = text.split_at(text.find(SEPARATORS).unwrap_or(text.len()));
    let word = Some(word).filter(|&(word, _)| word == WILDCARD || hex_digits(word) >= 8 || is_base_36(word));
    // Rollup and Vite use base 64, separators and all. Those of esbuild and Bun fit in that.
    let short = text.split_at_checked(8).filter(|&(hash, rest)| {
        rest.starts_with('.') && hash.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    });
    word.into_iter().chain(short.filter(|&short| Some(short) != word))
}

/// As from webpack, Parcel and trunk, or from Dioxus with its prefix. Zero for any other word.
fn hex_digits(word: &str) -> usize {
    let digits = word.strip_prefix("dxh").unwrap_or(word);
    if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) { digits.len() } else { 0 }
}

/// As from .NET.
fn is_base_36(word: &str) -> bool {
    word.len() == 10 && word.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_lowercase())
}

/// People write words, in camel case or not, and put their numbers last.
fn looks_random(hash: &str) -> bool {
    let bytes = hash.as_bytes();
    let has_inner_number = bytes.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic());
    let starts_word = |at: usize| bytes.get(at + 1..at + 3).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
    let has_stray_capital = (0..bytes.len()).any(|at| bytes[at].is_ascii_uppercase() && !starts_word(at));
    hex_digits(hash) >= 12 || has_inner_number || has_stray_capital
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_of_the_common_bundlers_are_followed() {
        for (old, new) in [
            ("0123456789abcdef0123.module.wasm", "fedcba9876543210fedc.module.wasm"),
            ("main.3f9a0c1b.chunk.js", "main.00417755.chunk.js"),
            ("app-3f9a0c1b22d4e5f6_bg.wasm", "app-77aa0c1b22d4e00_bg.wasm"),
            ("app_bg-dxh1a2b3c4d5e6f7a8b.wasm", "app_bg-dxh9c8d7e6f5a4b3c2d.wasm"),
            ("assets/app_bg-BxK3a_9Z.wasm", "assets/app_bg--q7L-T2e.wasm"),
            ("_nuxt/BxK3a_9Z.js", "_nuxt/Cq7LmT2e.js"),
            ("app-JZFKQWXA.wasm", "app-5ICMEF2P.wasm"),
            ("chunk-9ntq2x7k.js", "chunk-wrtzpqmd.js"),
            ("dotnet.native.rw4kynp763.wasm", "dotnet.native.21mns4qp4i.wasm"),
            ("*/app-*_bg.wasm", "0123456789ab/app-3f9a0c1b22d4e5f6_bg.wasm"),
        ] {
            assert!(differ_only_in_hashes(old, new) && differ_only_in_hashes(new, old), "{old}");
        }
    }

    #[test]
    fn words_are_not_hashes() {
        for (one, other) in [
            ("app-settings.js", "app-provider.js"),
            ("libAudio.wasm", "libVideo.wasm"),
            ("page-UserList.js", "page-ItemList.js"),
            ("model-20240101.wasm", "model-20240102.wasm"),
            ("hash-sha256.wasm", "hash-sha512.wasm"),
            ("core-wasm_x32.wasm", "core-wasm_x64.wasm"),
            ("app-BxK3a_9Z.js", "lib-Cq7LmT2e.js"),
            ("app-BxK3a_9Z.js", "app-Cq7LmT2e.wasm"),
            ("größe-äöüß.js", "größe-ßüöä.js"),
        ] {
            assert!(!differ_only_in_hashes(one, other), "{one}");
        }
    }
}
