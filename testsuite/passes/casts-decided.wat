;; passes: casts
(module
  (type $base (sub (struct (field i32))))
  (type $leaf (sub $base (struct (field i32) (field i32))))
  (func $make (param i32) (result (ref null $base))
    (select (result (ref null $base)) (struct.new_default $leaf) (ref.null none) (local.get 0)))
  (func (export "decided") (result i32)
    (drop (ref.is_null (ref.as_non_null (struct.new_default $leaf))))
    (ref.test (ref $base) (ref.cast (ref $base) (struct.new_default $leaf))))
  (func (export "still_traps") (param i32)
    (drop (struct.get $base 0 (ref.as_non_null (call $make (local.get 0))))))
  (func (export "stays") (param i32) (result i32)
    (struct.get $leaf 1 (ref.cast (ref null $leaf) (call $make (local.get 0)))))
)

;; becomes
(module
  (type $base (sub (struct (field i32))))
  (type $leaf (sub $base (struct (field i32) (field i32))))
  (type (;2;) (func (param i32) (result (ref null $base))))
  (type (;3;) (func (result i32)))
  (type (;4;) (func (param i32)))
  (type (;5;) (func (param i32) (result i32)))
  (export "decided" (func 1))
  (export "still_traps" (func 2))
  (export "stays" (func 3))
  (func $make (type 2) (param i32) (result (ref null $base))
    struct.new_default $leaf
    ref.null none
    local.get 0
    select (result (ref null $base))
  )
  (func (;1;) (type 3) (result i32)
    struct.new_default $leaf
    drop
    i32.const 0
    drop
    struct.new_default $leaf
    drop
    i32.const 1
  )
  (func (;2;) (type 4) (param i32)
    local.get 0
    call $make
    struct.get $base 0
    drop
  )
  (func (;3;) (type 5) (param i32) (result i32)
    local.get 0
    call $make
    ref.cast (ref null $leaf)
    struct.get $leaf 1
  )
)
