;; passes: casts,peephole
;; The read takes over the check, so it stays though nothing uses its value. The other cannot trap, and goes.
(module
  (type $s (struct (field i32)))
  (func (export "f") (local $null (ref null $s))
    (drop (struct.get $s 0 (struct.new_default $s)))
    (drop (struct.get $s 0 (ref.as_non_null (local.get $null)))))
)

;; becomes
(module
  (type $s (struct (field i32)))
  (type (;1;) (func))
  (export "f" (func 0))
  (func (;0;) (type 1)
    (local $null (ref null $s))
    local.get $null
    struct.get $s 0
    drop
  )
)
