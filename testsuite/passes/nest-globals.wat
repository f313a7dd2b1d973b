;; passes: nest-globals,layout
;; The object that two globals share stays one. The most used type and global come as early as they can.
(module
  (type $rare (struct (field i64)))
  (type $leaf (struct (field i32)))
  (type $pair (struct (field (ref $leaf)) (field (ref $leaf))))
  (global $other (export "other") (ref $rare) (struct.new_default $rare))
  (global $once (ref $leaf) (struct.new $leaf (i32.const 1)))
  (global $shared (ref $leaf) (struct.new $leaf (i32.const 2)))
  (global $both (ref $pair) (struct.new $pair (global.get $once) (global.get $shared)))
  (func (export "f") (result i32)
    (ref.eq (global.get $shared) (struct.get $pair 1 (global.get $both))))
)

;; becomes
(module
  (type $leaf (struct (field i32)))
  (type $pair (struct (field (ref $leaf)) (field (ref $leaf))))
  (type $rare (struct (field i64)))
  (type (;3;) (func (result i32)))
  (global $shared (ref $leaf) i32.const 2 struct.new $leaf)
  (global $other (ref $rare) struct.new_default $rare)
  (global $both (ref $pair) i32.const 1 struct.new $leaf global.get $shared struct.new $pair)
  (export "other" (global $other))
  (export "f" (func 0))
  (func (;0;) (type 3) (result i32)
    global.get $shared
    global.get $both
    struct.get $pair 1
    ref.eq
  )
)
