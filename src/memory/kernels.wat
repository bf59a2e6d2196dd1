;; Bulk operations, which Wasm does two to four times faster than JS on shared memory.
(module
  (import "env" "memory" (memory 1 65536 shared))

  (func (export "fill") (param $start i32) (param $byte i32) (param $size i32)
    (memory.fill (local.get $start) (local.get $byte) (local.get $size)))

  (func (export "copy") (param $to i32) (param $from i32) (param $size i32)
    (memory.copy (local.get $to) (local.get $from) (local.get $size)))

  ;; The index of the first nonzero byte of $table in [$index, $end), or $end. Reads up to 15 bytes past it.
  (func (export "findNonZero") (param $table i32) (param $index i32) (param $end i32) (result i32)
    (local $bytes v128)
    (loop $next
      (if (i32.ge_u (local.get $index) (local.get $end)) (then (return (local.get $end))))
      (local.set $bytes (v128.load (i32.add (local.get $table) (local.get $index))))
      (if (i32.eqz (v128.any_true (local.get $bytes)))
        (then
          (local.set $index (i32.add (local.get $index) (i32.const 16)))
          (br $next))))
    (local.set $index (i32.add (local.get $index)
      (i32.ctz (i8x16.bitmask (i8x16.ne (local.get $bytes) (v128.const i64x2 0 0))))))
    (select (local.get $index) (local.get $end) (i32.lt_u (local.get $index) (local.get $end))))

  ;; Clears from $keep every bit that is set in $drop, then sets $drop to what is left, masked by $refill.
  ;; Returns the number of bits left, plus the number cleared times 65536.
  (func (export "subtractBits") (param $keep i32) (param $drop i32) (param $size i32) (param $refill i32) (result i32)
    (local $bits i64) (local $left i64) (local $counts i64)
    (loop $next
      (local.set $size (i32.sub (local.get $size) (i32.const 8)))
      (local.set $bits (i64.load (i32.add (local.get $keep) (local.get $size))))
      (local.set $left (i64.and (local.get $bits)
        (i64.xor (i64.load (i32.add (local.get $drop) (local.get $size))) (i64.const -1))))
      (i64.store (i32.add (local.get $keep) (local.get $size)) (local.get $left))
      (i64.store (i32.add (local.get $drop) (local.get $size))
        (i64.and (local.get $left) (i64.extend_i32_s (local.get $refill))))
      (local.set $counts (i64.add (local.get $counts) (i64.add
        (i64.popcnt (local.get $left))
        (i64.shl (i64.popcnt (i64.xor (local.get $bits) (local.get $left))) (i64.const 16)))))
      (br_if $next (local.get $size)))
    (i32.wrap_i64 (local.get $counts))))
