;; passes: raw,pack-passive
;; The second call finds the segment dropped, and traps before it writes.
(module
  (memory (export "memory") 1)
  (data $d "first" "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"
    "second" "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00")
  (func (export "init")
    (memory.init $d (i32.const 8) (i32.const 0) (i32.const 71))
    (data.drop $d))
)

;; becomes
(module
  (type (;0;) (func))
  (memory (;0;) 1)
  (export "memory" (memory 0))
  (export "init" (func 0))
  (func (;0;) (type 0)
    i32.const 8
    i32.const 0
    i32.const 5
    memory.init $d
    i32.const 13
    i32.const 0
    i32.const 30
    memory.fill
    i32.const 43
    i32.const 5
    i32.const 6
    memory.init $d
    i32.const 49
    i32.const 0
    i32.const 30
    memory.fill
    data.drop $d
  )
  (data $d "firstsecond")
)
