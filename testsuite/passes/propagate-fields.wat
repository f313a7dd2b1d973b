;; passes: propagate
;; A field that never changes is read once. The other is read again after the write, and objects stay apart.
(module
  (type $s (struct (field $fixed i32) (field $count (mut i32))))
  (func (export "f") (param $n i32) (result i32) (local $o (ref $s)) (local $a i32) (local $b i32)
    (local.set $o (struct.new $s (local.get $n) (local.get $n)))
    (local.set $a (struct.get $s $fixed (local.get $o)))
    (local.set $b (struct.get $s $count (local.get $o)))
    (struct.set $s $count (local.get $o) (i32.const 7))
    (i32.add (struct.get $s $fixed (local.get $o)) (struct.get $s $count (local.get $o)))
    (ref.eq (local.get $o) (struct.new $s (local.get $n) (local.get $n)))
    i32.add)
)

;; becomes
(module
  (type $s (struct (field i32) (field (mut i32))))
  (type (;1;) (func (param i32) (result i32)))
  (export "f" (func 0))
  (func (;0;) (type 1) (param $n i32) (result i32)
    (local $o (ref $s)) (local $a i32) (local $b i32)
    local.get $n
    local.get $n
    struct.new $s
    local.set $o
    local.get $o
    struct.get $s 0
    local.set $a
    local.get $o
    struct.get $s 1
    local.set $b
    local.get $o
    i32.const 7
    struct.set $s 1
    local.get $a
    local.get $o
    struct.get $s 1
    i32.add
    local.get $o
    local.get $n
    local.get $n
    struct.new $s
    ref.eq
    i32.add
  )
)
