;; Shift counts wrap, so two that are out of range do not add up.
;; passes: peephole
(module
  (func (export "shifts") (result i64) (i64.shl (i64.shl (i64.const -129) (i64.const -1)) (i64.const 63)))
  (func (export "product") (result i64) (i64.mul (i64.shl (i64.const 3) (i64.const -4)) (i64.const 5))))

;; becomes
(module
  (type (;0;) (func (result i64)))
  (export "shifts" (func 0))
  (export "product" (func 1))
  (func (;0;) (type 0) (result i64)
    i64.const -129
    i64.const -1
    i64.shl
    i64.const 63
    i64.shl
  )
  (func (;1;) (type 0) (result i64)
    i64.const 3
    i64.const -4
    i64.shl
    i64.const 5
    i64.mul
  )
)
