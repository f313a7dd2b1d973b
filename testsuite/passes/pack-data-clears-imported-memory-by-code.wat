;; passes: pack-data
(module
  (import "env" "memory" (memory 1))
  (export "memory" (memory 0))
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
  (type (;1;) (func (param i32 i32)))
  (import "env" "memory" (memory (;0;) 1))
  (export "memory" (memory 0))
  (export "_initialize" (func 0))
  (start 2)
  (func (;0;) (type 0))
  (func (;1;) (type 1) (param i32 i32)
    loop ;; label = @1
      local.get 0
      i64.const 0
      i64.store align=1
      local.get 0
      i32.const 8
      i32.add
      local.tee 0
      local.get 1
      i32.ne
      br_if 0 (;@1;)
    end
  )
  (func (;2;) (type 0)
    i32.const 37
    i32.const 165
    call 1
  )
  (data (;0;) (i32.const 16) "short\00\00\00\00\00\00\00\00\00\00\00\00long")
  (data (;1;) (i32.const 165) "\00\00\00\00end")
)
