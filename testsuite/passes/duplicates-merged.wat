;; passes: duplicates
;; Two exports stay two functions.
(module
  (import "env" "log" (func $log (param i32)))

  (func $a (param i32) (block (br_if 0 (local.get 0)) (call $log (i32.const 1))))
  (func $b (param i32) (block (br_if 0 (local.get 0)) (call $log (i32.const 1))))
  (func $thunk (param i32) (call $b (local.get 0)))
  (func (export "f") (param i32) (call $a (local.get 0)) (call $thunk (local.get 0)))
  (func (export "g") (param i32) (call $a (local.get 0)) (call $thunk (local.get 0)))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "f" (func 2))
  (export "g" (func 3))
  (func $a (type 0) (param i32)
    block ;; label = @1
      local.get 0
      br_if 0 (;@1;)
      i32.const 1
      call $log
    end
  )
  (func (;2;) (type 0) (param i32)
    local.get 0
    call $a
    local.get 0
    call $a
  )
  (func (;3;) (type 0) (param i32)
    local.get 0
    call $a
    local.get 0
    call $a
  )
)
