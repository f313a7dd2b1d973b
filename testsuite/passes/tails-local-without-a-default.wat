;; passes: raw,tails
;; The read moves out of the scopes that set the local, so the writer has to make that nullable.
(module
  (type $s (struct (field i32)))
  (import "env" "log" (func $log (param i32)))
  (func (export "f") (param $n i32) (local $o (ref $s))
    (if (local.get $n)
      (then
        (local.set $o (struct.new $s (i32.const 1)))
        (call $log (i32.const 2))
        (call $log (struct.get $s 0 (local.get $o))))
      (else
        (local.set $o (struct.new $s (i32.const 3)))
        (call $log (i32.const 4))
        (call $log (struct.get $s 0 (local.get $o))))))
)

;; becomes
(module
  (type $s (struct (field i32)))
  (type (;1;) (func (param i32)))
  (import "env" "log" (func $log (type 1) (param i32)))
  (export "f" (func 1))
  (func (;1;) (type 1) (param $n i32)
    (local $o (ref null $s))
    local.get $n
    if (result i32) ;; label = @1
      i32.const 1
      struct.new $s
      local.set $o
      i32.const 2
    else
      i32.const 3
      struct.new $s
      local.set $o
      i32.const 4
    end
    call $log
    local.get $o
    ref.as_non_null
    struct.get $s 0
    call $log
  )
)
