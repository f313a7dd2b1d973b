//! A start function that parses its settings, and a closure that JavaScript calls.

use std::sync::LazyLock;
use wasm_bindgen::prelude::*;

static WEIGHTS: LazyLock<Vec<f64>> =
    LazyLock::new(|| "0.5 1.25 2e3 7.75".split(' ').map(|word| word.parse().expect("each is a number")).collect());

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn log(text: &str);
}

#[wasm_bindgen(start)]
fn start() {
    LazyLock::force(&WEIGHTS);
}

/// Returns a function that adds up the weights that it is asked for.
#[wasm_bindgen]
pub fn scales(name: String) -> JsValue {
    let mut total = 0.0;
    let weigh = move |index: usize| {
        total += WEIGHTS[index];
        log(&format!("{name} took weight {index}"));
        total
    };
    Closure::<dyn FnMut(usize) -> f64>::new(weigh).into_js_value()
}
