;; passes: raw,dce,pack-data
(module
  (import "env" "memory" (memory 1))
  (export "memory" (memory 0))
  (func $makes_room)
  (func (export "_initialize"))
  (data (i32.const 16) "short\00\00\00\00\00\00\00\00\00\00\00\00long"
    "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"
    "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"
    "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"
    "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"
    "end"))

;; becomes
(module
  (type (;0;) (func))
  (import "env" "memory" (memory (;0;) 1))
  (export "memory" (memory 0))
  (export "_initialize" (func 0))
  (start 1)
  (func (;0;) (type 0))
  (func (;1;) (type 0)
    (local i32)
    i32.const 37
    local.set 0
    loop ;; label = @1
      local.get 0
      i64.const 0
      i64.store align=1
      local.get 0
      i32.const 8
      i32.add
      local.tee 0
      i32.const 165
      i32.ne
      br_if 0 (;@1;)
    end
  )
  (data (;0;) (i32.const 16) "short\00\00\00\00\00\00\00\00\00\00\00\00long")
  (data (;1;) (i32.const 165) "\00\00\00\00end")
)
