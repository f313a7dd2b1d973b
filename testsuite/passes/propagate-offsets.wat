;; passes: propagate
;; An addition becomes an offset only after an access has shown that it cannot wrap.
;; Likewise a dropped load goes only if it is known to be in bounds.
(module
  (memory (export "memory") 1)

  (func (export "may_wrap") (param $p i32) (result i32) (i32.load (i32.add (local.get $p) (i32.const 8))))
  (func (export "cannot_wrap") (param $p i32) (result i32)
    (i32.store offset=16 (local.get $p) (i32.const 1))
    (i32.load (i32.add (local.get $p) (i32.const 8))))
  (func (export "dropped") (param $p i32) (result i32)
    (i32.load8_s offset=11 (local.get $p))
    (drop (i32.load offset=8 (local.get $p)))
    (drop (i32.load offset=9 (local.get $p))))
)

;; becomes
(module
  (type (;0;) (func (param i32) (result i32)))
  (memory (;0;) 1)
  (export "memory" (memory 0))
  (export "may_wrap" (func 0))
  (export "cannot_wrap" (func 1))
  (export "dropped" (func 2))
  (func (;0;) (type 0) (param $p i32) (result i32)
    local.get $p
    i32.const 8
    i32.add
    i32.load
  )
  (func (;1;) (type 0) (param $p i32) (result i32)
    local.get $p
    i32.const 1
    i32.store offset=16
    local.get $p
    i32.load offset=8
  )
  (func (;2;) (type 0) (param $p i32) (result i32)
    local.get $p
    i32.load8_s offset=11
    local.get $p
    drop
    local.get $p
    i32.load offset=9
    drop
  )
)
