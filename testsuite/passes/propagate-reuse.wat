;; passes: raw,propagate
;; A repeated value gets a local. An expression cannot be a repeat of its own operand.
(module
  (func (export "repeated") (param $x i64) (result i64)
    (i64.xor
      (i64.rotl (i64.mul (local.get $x) (i64.const 0x123456789)) (i64.const 3))
      (i64.mul (local.get $x) (i64.const 0x123456789))))
  (func (export "equal_to_its_operand") (result f64)
    (f64.copysign (f64.const 3556.25) (f64.const 0)))
)

;; becomes
(module
  (type (;0;) (func (param i64) (result i64)))
  (type (;1;) (func (result f64)))
  (export "repeated" (func 0))
  (export "equal_to_its_operand" (func 1))
  (func (;0;) (type 0) (param $x i64) (result i64)
    (local i64)
    local.get $x
    i64.const 4886718345
    i64.mul
    local.tee 1
    i64.const 3
    i64.rotl
    local.get 1
    i64.xor
  )
  (func (;1;) (type 1) (result f64)
    f64.const 0x1.bc88p+11 (;=3556.25;)
    f64.const 0x0p+0 (;=0;)
    f64.copysign
  )
)
