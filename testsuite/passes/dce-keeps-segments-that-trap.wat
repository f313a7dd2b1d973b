;; passes: dce
(module
  (memory $unused 1)
  (memory $too_small 0)
  (data (memory $unused) (i32.const 0) "nothing reads this")
  (data (memory $too_small) (i32.const 0) "out of bounds"))

;; becomes
(module
  (memory $too_small 0)
  (data (;0;) (i32.const 0) "out of bounds")
)
