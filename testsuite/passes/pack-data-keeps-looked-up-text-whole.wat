;; passes: raw,pack-data
(module
  (memory (export "memory") 1)
  (global (export "__start_em_asm") i32 (i32.const 16))
  (global (export "__stop_em_asm") i32 (i32.const 36))
  (global (export "__em_js__now") i32 (i32.const 100))
  (data (i32.const 16) "a\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00b\00")
  (data (i32.const 100) "()<::>{}\00\00\00"))

;; becomes
(module
  (memory (;0;) 1)
  (global (;0;) i32 i32.const 16)
  (global (;1;) i32 i32.const 36)
  (global (;2;) i32 i32.const 100)
  (export "memory" (memory 0))
  (export "__start_em_asm" (global 0))
  (export "__stop_em_asm" (global 1))
  (export "__em_js__now" (global 2))
  (data (;0;) (i32.const 16) "a\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00b\00")
  (data (;1;) (i32.const 100) "()<::>{}\00")
)
