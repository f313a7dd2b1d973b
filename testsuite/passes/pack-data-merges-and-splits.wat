;; passes: raw,pack-data
(module
  (memory (export "memory") 1)
  (data (i32.const 16) "\00\00overwritten")
  (data (i32.const 20) "\00\00lap")
  (data (i32.const 32) "near\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00far\00\00"))

;; becomes
(module
  (memory (;0;) 1)
  (export "memory" (memory 0))
  (data (;0;) (i32.const 18) "ov\00\00laptten\00\00\00near")
  (data (;1;) (i32.const 52) "far")
)
