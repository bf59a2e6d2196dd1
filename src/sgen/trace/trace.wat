;; The tracing loops. They deal with the common cases: inline descriptors, plain promotion and plain marking.
;; Every other slot goes to the tracer's `visit` and every other object to its `scan`, which can do all of it.
;; They are in Wasm so that no deoptimisation lands in a pause.
;;
;; $promote and $mark are specialised by hand: they make no call, so that V8 keeps their state in registers. Each
;; visits the slots that are the set $bits from $base, and then those of up to $budget gray objects. It returns the
;; same three, as far as it got. If any $bits are left, the lowest is a slot that it could not deal with.
(module
  (import "env" "memory" (memory 1 65536 shared))
  (import "env" "visit" (func $visit (param i32)))
  (import "env" "scan" (func $scan (param i32)))
  (import "env" "nurseryStart" (global $nurseryStart i32))
  (import "env" "nurseryEnd" (global $nurseryEnd i32))
  (import "env" "allocatedBits" (global $allocatedBits i32))
  (import "env" "whiteBits" (global $whiteBits i32))
  (import "env" "blockKinds" (global $blockKinds i32))
  (import "env" "blockMoves" (global $blockMoves i32))
  (import "env" "modUnionCards" (global $modUnionCards i32))
  (import "env" "modUnionSummary" (global $modUnionSummary i32))
  (import "env" "chunkVisits" (global $chunkVisits i32))
  (import "env" "sizeClasses" (global $sizeClasses i32))

  {promote.part.wat}
  {mark.part.wat}

  ;; As bits, those of the 16 slots from $slots whose values are at most $span above the nursery's start.
  (func $sift (param $slots i32) (param $span i32) (result i32)
    (local $firsts v128) (local $spans v128)
    (local.set $firsts (i32x4.splat (global.get $nurseryStart)))
    (local.set $spans (i32x4.splat (local.get $span)))
    (i8x16.bitmask (i8x16.narrow_i16x8_s
      (i16x8.narrow_i32x4_s
        (i32x4.le_u (i32x4.sub (v128.load (local.get $slots)) (local.get $firsts)) (local.get $spans))
        (i32x4.le_u (i32x4.sub (v128.load offset=16 (local.get $slots)) (local.get $firsts)) (local.get $spans)))
      (i16x8.narrow_i32x4_s
        (i32x4.le_u (i32x4.sub (v128.load offset=32 (local.get $slots)) (local.get $firsts)) (local.get $spans))
        (i32x4.le_u (i32x4.sub (v128.load offset=48 (local.get $slots)) (local.get $firsts)) (local.get $spans))))))

  ;; Reads the header of each young object that a word in [$slots, $end) may point at. Wasm has no prefetch, but in so
  ;; short a loop the cache misses overlap. Reads up to 60 bytes past the end.
  (func (export "prefetch") (param $slots i32) (param $end i32) (result i32)
    (local $bits i32) (local $any i32)
    (loop $nextSlots
      (local.set $bits (call $sift (local.get $slots) (i32.sub (global.get $nurseryEnd) (global.get $nurseryStart))))
      (block $none (loop $nextSlot
        (br_if $none (i32.eqz (local.get $bits)))
        (local.set $any (i32.or (local.get $any) (i32.load8_u (i32.sub
          (i32.load (i32.add (local.get $slots) (i32.shl (i32.ctz (local.get $bits)) (i32.const 2))))
          (i32.const {HEADER_SIZE})))))
        (local.set $bits (i32.and (local.get $bits) (i32.sub (local.get $bits) (i32.const 1))))
        (br $nextSlot)))
      (br_if $nextSlots (i32.lt_u (local.tee $slots (i32.add (local.get $slots) (i32.const 64))) (local.get $end))))
    (local.get $any))

  ;; Scans, in turn: the slots of $pattern in [$run, $runEnd); the object $ref; the objects in the cells from $cell
  ;; below $cellsEnd, which the context describes; and up to $budget gray objects. Any of them may be 0.
  (func (export "trace")
    (param $ctx i32) (param $run i32) (param $runEnd i32) (param $pattern i32) (param $ref i32)
    (param $cell i32) (param $cellsEnd i32) (param $budget i32)
    (local $base i32) (local $bits i32) (local $bit i32) (local $mode i32) (local $vtable i32) (local $i i32)
    (local $both i32)
    (local.set $mode (i32.load offset={CTX_MODE} (local.get $ctx)))
    (local.set $both (i32.or (i32.const {MODE_MARK}) (i32.const {MODE_PROMOTE})))

    (loop $nextWork
      (block $slots
        ;; Take the next 32 slots of the run.
        (if (i32.lt_u (local.get $run) (local.get $runEnd))
          (then
            (local.set $base (local.get $run))
            (local.set $run (i32.add (local.get $run) (i32.const 128)))
            (local.set $budget (i32.sub (local.get $budget) (i32.const 1)))
            (if (i32.gt_u (local.get $run) (local.get $runEnd))
              (then
                (local.set $bits (i32.and (local.get $pattern) (i32.sub
                  (i32.shl (i32.const 1) (i32.shr_u (i32.sub (local.get $runEnd) (local.get $base)) (i32.const 2)))
                  (i32.const 1))))
                (br $slots)))
            (local.set $i (i32.load offset={CTX_SPAN_SEEN} (local.get $ctx)))
            ;; Old targets do not matter to the marker on a card that it will look at anyway.
            (if (i32.and (local.get $mode) (i32.const {MODE_FEED_MARKER}))
              (then (if (i32.and
                  (i32.load8_u (i32.add (global.get $modUnionCards)
                    (i32.shr_u (local.get $base) (i32.const {CARD_SHIFT}))))
                  (i32.load8_u (i32.add (global.get $modUnionCards)
                    (i32.shr_u (i32.add (local.get $base) (i32.const 124)) (i32.const {CARD_SHIFT})))))
                (then (local.set $i (i32.sub (global.get $nurseryEnd) (global.get $nurseryStart)))))))
            (local.set $bits (i32.and (local.get $pattern) (i32.or
              (call $sift (local.get $base) (local.get $i))
              (i32.shl (call $sift (i32.add (local.get $base) (i32.const 64)) (local.get $i)) (i32.const 16)))))
            (br $slots)))

        (local.set $bits (i32.const -1))
        (block $found
          (br_if $found (local.tee $base (local.get $ref)))

          ;; Take the next cell, if it holds an object that counts.
          (if (i32.lt_u (local.get $cell) (local.get $cellsEnd))
            (then
              (local.set $base (local.get $cell))
              (local.set $cell (i32.add (local.get $cell) (i32.load offset={CTX_CELL_STRIDE} (local.get $ctx))))
              (local.set $i (i32.shl (i32.shr_u (local.get $base) (i32.const {CARD_SHIFT})) (i32.const 2)))
              ;; Atomic, so that an object that a mutator has just made is seen whole or not at all.
              (local.set $bit (i32.atomic.load (i32.add (global.get $allocatedBits) (local.get $i))))
              (if (i32.load offset={CTX_MARKED_ONLY} (local.get $ctx))
                (then (local.set $bit (i32.and (local.get $bit)
                  (i32.xor (i32.const -1) (i32.load (i32.add (global.get $whiteBits) (local.get $i))))))))
              (br_if $nextWork (i32.eqz (i32.and (i32.const 1)
                (i32.shr_u (local.get $bit) (i32.shr_u (local.get $base) (i32.const {GRANULE_SHIFT}))))))
              (br_if $nextWork
                (i32.and (i32.const {FORWARDED}) (i32.load (i32.sub (local.get $base) (i32.const {HEADER_SIZE})))))
              ;; Few slots on a dirty card are what dirtied it, so the first 16 are sifted at once.
              (local.set $bits (i32.or (i32.const -65536)
                (call $sift (local.get $base) (i32.load offset={CTX_SPAN_SEEN} (local.get $ctx)))))
              (br $found)))

          ;; Take the next gray entry.
          (local.set $i (i32.load offset={CTX_GRAY_TOP} (local.get $ctx)))
          (if (i32.or
                (i32.le_s (local.get $budget) (i32.const 0))
                (i32.eq (local.get $i) (i32.load offset={CTX_GRAY_BASE} (local.get $ctx))))
            (then
              (i32.store offset={CTX_SCANNED} (local.get $ctx)
                (i32.sub (i32.load offset={CTX_SCANNED} (local.get $ctx)) (local.get $budget)))
              (return)))
          (i32.store offset={CTX_GRAY_TOP} (local.get $ctx) (local.tee $i (i32.sub (local.get $i) (i32.const 4))))
          (local.set $base (i32.load (local.get $i))))

        ;; Read its descriptor.
        (local.set $ref (i32.const 0))
        (local.set $budget (i32.sub (local.get $budget) (i32.const 1)))
        (block $slowScan
          (br_if $slowScan (i32.and (local.get $base) (i32.const {GRAY_SLICE})))
          (local.set $vtable
            (i32.and (i32.load (i32.sub (local.get $base) (i32.const {HEADER_SIZE}))) (i32.const {VTABLE_MASK})))
          (br_if $slowScan (i32.and (i32.load offset={VT_FLAGS} (local.get $vtable)) (i32.const {SLOW_SCAN})))
          (local.set $bits (i32.and (local.get $bits) (i32.load offset={VT_BITMAP} (local.get $vtable))))
          (br_if $slots (i32.eqz (local.tee $pattern (i32.load offset={VT_PATTERN} (local.get $vtable)))))
          (local.set $i (i32.add
            (i32.load offset={VT_RUN_SIZE} (local.get $vtable))
            (i32.mul
              (i32.load offset={VT_ELEMENT_SIZE} (local.get $vtable))
              (i32.load (i32.sub (local.get $base) (i32.const 4))))))
          (br_if $slowScan (i32.gt_u (local.get $i) (i32.const {SLICE_SIZE})))
          (local.set $run (i32.add (local.get $base) (i32.load offset={VT_RUN_START} (local.get $vtable))))
          (local.set $runEnd (i32.add (local.get $run) (local.get $i)))
          (br $slots))
        (call $scan (local.get $base))
        (local.set $budget (i32.sub (local.get $budget) (i32.const 8)))
        (br $nextWork))

      ;; Visit the slots. A loop that stops at one is taken up again after it.
      (loop $nextSlots
        (br_if $nextWork (i32.eqz (local.get $bits)))
        (if (result i32 i32 i32) (i32.and (local.get $mode) (i32.const {MODE_MARK}))
          (then (call $mark (local.get $ctx) (local.get $base) (local.get $bits) (local.get $budget)))
          (else (call $promote (local.get $ctx) (local.get $base) (local.get $bits) (local.get $budget))))
        (local.set $budget) (local.set $bits) (local.set $base)
        (br_if $nextWork (i32.eqz (local.get $bits)))
        (local.set $bit (i32.and (local.get $bits) (i32.sub (i32.const 0) (local.get $bits))))
        (local.set $bits (i32.xor (local.get $bits) (local.get $bit)))
        ;; A major promotes too. The concurrent marker must not: what it read as young may be anything by now.
        (if (i32.eq (i32.and (local.get $mode) (local.get $both)) (local.get $both))
          (then
            (call $promote (local.get $ctx) (local.get $base) (local.get $bit) (i32.const 0))
            (drop) (local.set $i) (drop)
            (br_if $nextSlots (i32.eqz (local.get $i)))))
        (call $visit (i32.add (local.get $base) (i32.shl (i32.ctz (local.get $bit)) (i32.const 2))))
        (br $nextSlots)))))
