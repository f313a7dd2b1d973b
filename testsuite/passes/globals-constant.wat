;; passes: globals
;; The host may write an exported global.
(module
  (global $fixed (mut i32) (i32.const 5))
  (global $unread (mut i32) (i32.const 0))
  (global $shared (export "shared") (mut i32) (i32.const 6))
  (func (export "f") (param $x i32) (result i32)
    (global.set $fixed (i32.const 5))
    (global.set $unread (local.get $x))
    (i32.add (global.get $fixed) (global.get $shared)))
)

;; becomes
(module
  (type (;0;) (func (param i32) (result i32)))
  (global $fixed (mut i32) i32.const 5)
  (global $unread (mut i32) i32.const 0)
  (global $shared (mut i32) i32.const 6)
  (export "shared" (global $shared))
  (export "f" (func 0))
  (func (;0;) (type 0) (param $x i32) (result i32)
    i32.const 5
    drop
    local.get $x
    drop
    i32.const 5
    global.get $shared
    i32.add
  )
)
