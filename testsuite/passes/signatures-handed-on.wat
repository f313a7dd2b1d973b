;; passes: signatures
;; The step reaches $inner through $outer and through its own recursion. The limit does not: a loop changes it.
(module
  (import "env" "log" (func $log (param i32 i32)))
  (func $inner (param $n i32) (param $step i32) (param $limit i32)
    (call $log (local.get $step) (local.get $limit))
    (if (local.get $n) (then (call $inner (i32.const 0) (local.get $step) (local.get $limit)))))
  (func $outer (param $n i32) (param $step i32) (param $limit i32)
    (loop $again
      (call $inner (local.get $n) (local.get $step) (local.get $limit))
      (br_if $again (local.tee $limit (i32.sub (local.get $limit) (i32.const 1))))))
  (func (export "f") (param i32) (call $outer (local.get 0) (i32.const 4) (i32.const 2)))
)

;; becomes
(module
  (type (;0;) (func (param i32 i32)))
  (type (;1;) (func (param i32 i32 i32)))
  (type (;2;) (func (param i32)))
  (import "env" "log" (func $log (type 0) (param i32 i32)))
  (export "f" (func 3))
  (func $inner (type 0) (param $n i32) (param $limit i32)
    (local i32)
    i32.const 4
    local.set 2
    local.get 2
    local.get $limit
    call $log
    local.get $n
    if ;; label = @1
      i32.const 0
      local.get 2
      drop
      local.get $limit
      call $inner
    end
  )
  (func $outer (type 2) (param $n i32)
    (local i32) (local $limit i32)
    i32.const 4
    local.set 1
    i32.const 2
    local.set $limit
    loop ;; label = @1
      local.get $n
      local.get 1
      drop
      local.get $limit
      call $inner
      local.get $limit
      i32.const 1
      i32.sub
      local.tee $limit
      br_if 0 (;@1;)
    end
  )
  (func (;3;) (type 2) (param i32)
    local.get 0
    i32.const 4
    drop
    i32.const 2
    drop
    call $outer
  )
)
