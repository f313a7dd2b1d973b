;; passes: global-writes
(module
  (global $unread (mut i32) (i32.const 0))
  (global $fixed i32 (i32.const 7))
  (func (export "f") (result i32)
    (global.set $unread (i32.const 1))
    (global.get $fixed))
)

;; becomes
(module
  (type (;0;) (func (result i32)))
  (global $unread (mut i32) i32.const 0)
  (global $fixed i32 i32.const 7)
  (export "f" (func 0))
  (func (;0;) (type 0) (result i32)
    i32.const 1
    drop
    global.get $fixed
  )
)
