;; The tracing loop. It deals with the common cases: inline descriptors, plain promotion and plain marking.
;; Every other slot goes to the tracer's `visit` and every other object to its `scan`, which can do all of it.
;; It is one function because V8 does not inline Wasm calls, and in Wasm so that no deoptimisation lands in a pause.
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
  (import "env" "sizeClasses" (global $sizeClasses i32))

  ;; The young slots among the 32 from $slots, as bits.
  (func $youngSlots (param $slots i32) (result i32)
    (local $start v128) (local $span v128) (local $bits i32) (local $i i32)
    (local.set $start (i32x4.splat (global.get $nurseryStart)))
    (local.set $span (i32x4.splat (i32.sub (global.get $nurseryEnd) (global.get $nurseryStart))))
    (loop $next
      (local.set $bits (i32.or (local.get $bits) (i32.shl
        (i32x4.bitmask (i32x4.lt_u
          (i32x4.sub (v128.load (i32.add (local.get $slots) (i32.shl (local.get $i) (i32.const 2)))) (local.get $start))
          (local.get $span)))
        (local.get $i))))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 4))) (i32.const 32))))
    (local.get $bits))

  ;; Scans, in turn: the slots of $pattern in [$run, $runEnd); the object $ref; the objects in the cells from $cell
  ;; below $cellsEnd, which the context describes; and up to $budget gray objects. Any of them may be 0.
  (func (export "trace")
    (param $ctx i32) (param $run i32) (param $runEnd i32) (param $pattern i32) (param $ref i32)
    (param $cell i32) (param $cellsEnd i32) (param $budget i32)
    ;; The slots still to visit are the set $bits from $base, then the run.
    (local $base i32) (local $bits i32) (local $slot i32) (local $value i32)
    (local $mode i32) (local $top i32) (local $word i32) (local $bit i32)
    (local $header i32) (local $vtable i32) (local $size i32)
    (local $cells i32) (local $cellSize i32) (local $copy i32) (local $i i32)
    ;; The last fixed-size types scanned and copied. A branch that predicts a repeat is quicker than the chain of loads.
    (local $scanHeader i32) (local $scanBits i32) (local $copyHeader i32) (local $copySize i32) (local $copySlots i32)
    ;; The range of values that this collection looks at, and the slots that may hold one.
    (local $firstSeen v128) (local $spanSeen v128) (local $sifted i32)
    (local.set $mode (i32.load offset={CTX_MODE} (local.get $ctx)))
    (local.set $firstSeen (i32x4.splat (global.get $nurseryStart)))
    (local.set $spanSeen (i32x4.splat (i32.sub
      (select (i32.const -1) (global.get $nurseryEnd) (i32.and (local.get $mode) (i32.const {MODE_SEE_OLD})))
      (global.get $nurseryStart))))
    (local.set $top (i32.load offset={CTX_GRAY_TOP} (local.get $ctx)))
    (local.set $scanHeader (local.tee $copyHeader (local.tee $sifted (i32.const -1))))

    (loop $nextWork
      (block $slots
        ;; Take the next 32 slots of the run.
        (if (i32.lt_u (local.get $run) (local.get $runEnd))
          (then
            (local.set $base (local.get $run))
            (local.set $bits (local.get $pattern))
            (local.set $i (i32.shr_u (i32.sub (local.get $runEnd) (local.get $run)) (i32.const 2)))
            (if (i32.lt_u (local.get $i) (i32.const 32))
              (then (local.set $bits
                (i32.and (local.get $bits) (i32.sub (i32.shl (i32.const 1) (local.get $i)) (i32.const 1)))))
              (else
                ;; Old targets do not matter to a minor, nor to the marker on a card that it will look at anyway.
                (if (if (result i32) (i32.and (local.get $mode) (i32.const {MODE_FEED_MARKER}))
                      (then (i32.and
                        (i32.load8_u (i32.add (global.get $modUnionCards)
                          (i32.shr_u (local.get $run) (i32.const {CARD_SHIFT}))))
                        (i32.load8_u (i32.add (global.get $modUnionCards)
                          (i32.shr_u (i32.add (local.get $run) (i32.const 124)) (i32.const {CARD_SHIFT}))))))
                      (else (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_SEE_OLD})))))
                  (then (local.set $bits (i32.and (local.get $bits) (call $youngSlots (local.get $run))))))))
            (local.set $run (i32.add (local.get $run) (i32.const 128)))
            (local.set $budget (i32.sub (local.get $budget) (i32.const 1)))
            (br $slots)))

        ;; Take the next cell, if it holds an object that counts.
        (if (i32.lt_u (local.get $cell) (local.get $cellsEnd))
          (then
            (local.set $i (local.get $cell))
            (local.set $cell (i32.add (local.get $cell) (i32.load offset={CTX_CELL_STRIDE} (local.get $ctx))))
            (local.set $word (i32.shl (i32.shr_u (local.get $i) (i32.const {CARD_SHIFT})) (i32.const 2)))
            ;; Atomic, so that an object that a mutator has just made is seen whole or not at all.
            (local.set $bit (i32.atomic.load (i32.add (global.get $allocatedBits) (local.get $word))))
            (if (i32.load offset={CTX_MARKED_ONLY} (local.get $ctx))
              (then (local.set $bit (i32.and (local.get $bit)
                (i32.xor (i32.const -1) (i32.load (i32.add (global.get $whiteBits) (local.get $word))))))))
            (br_if $nextWork (i32.eqz (i32.and (i32.const 1)
              (i32.shr_u (local.get $bit) (i32.shr_u (local.get $i) (i32.const {GRANULE_SHIFT}))))))
            (br_if $nextWork
              (i32.and (i32.const {FORWARDED}) (i32.load (i32.sub (local.get $i) (i32.const {HEADER_SIZE})))))
            ;; Few slots on a dirty card are what dirtied it, so the first eight are sifted at once.
            (local.set $sifted (i32.or (i32.const -256) (i8x16.bitmask (i8x16.narrow_i16x8_s
              (i16x8.narrow_i32x4_s
                (i32x4.le_u (i32x4.sub (v128.load (local.get $i)) (local.get $firstSeen)) (local.get $spanSeen))
                (i32x4.le_u (i32x4.sub (v128.load offset=16 (local.get $i)) (local.get $firstSeen)) (local.get $spanSeen)))
              (v128.const i64x2 0 0)))))
            (local.set $ref (local.get $i))))

        ;; Take the next object.
        (if (i32.eqz (local.get $ref))
          (then
            (if (i32.or
                  (i32.le_s (local.get $budget) (i32.const 0))
                  (i32.eq (local.get $top) (i32.load offset={CTX_GRAY_BASE} (local.get $ctx))))
              (then
                (i32.store offset={CTX_GRAY_TOP} (local.get $ctx) (local.get $top))
                (i32.store offset={CTX_SCANNED} (local.get $ctx)
                  (i32.sub (i32.load offset={CTX_SCANNED} (local.get $ctx)) (local.get $budget)))
                (return)))
            (local.set $top (i32.sub (local.get $top) (i32.const 4)))
            (local.set $ref (i32.load (local.get $top)))))
        (local.set $budget (i32.sub (local.get $budget) (i32.const 1)))
        (local.set $base (local.get $ref))
        (local.set $ref (i32.const 0))
        (block $slowScan
          (br_if $slowScan (i32.and (local.get $base) (i32.const {GRAY_SLICE})))
          (local.set $header (i32.load (i32.sub (local.get $base) (i32.const {HEADER_SIZE}))))
          (local.set $bits (local.get $scanBits))
          (br_if $slots (i32.eq (local.get $header) (local.get $scanHeader)))
          (local.set $vtable (i32.and (local.get $header) (i32.const {VTABLE_MASK})))
          (br_if $slowScan (i32.and (i32.load offset={VT_FLAGS} (local.get $vtable)) (i32.const {SLOW_SCAN})))
          (if (local.tee $pattern (i32.load offset={VT_PATTERN} (local.get $vtable)))
            (then
              (local.set $size (i32.add
                (i32.load offset={VT_RUN_SIZE} (local.get $vtable))
                (i32.mul
                  (i32.load offset={VT_ELEMENT_SIZE} (local.get $vtable))
                  (i32.load (i32.sub (local.get $base) (i32.const 4))))))
              (br_if $slowScan (i32.gt_u (local.get $size) (i32.const {SLICE_SIZE})))
              (local.set $run (i32.add (local.get $base) (i32.load offset={VT_RUN_START} (local.get $vtable))))
              (local.set $runEnd (i32.add (local.get $run) (local.get $size)))
              (local.set $bits (i32.load offset={VT_BITMAP} (local.get $vtable)))
              (br $slots)))
          (local.set $scanHeader (local.get $header))
          (local.set $bits (local.tee $scanBits (i32.load offset={VT_BITMAP} (local.get $vtable))))
          (br $slots))
        (local.set $bits (i32.const 0))
        (i32.store offset={CTX_GRAY_TOP} (local.get $ctx) (local.get $top))
        (call $scan (local.get $base))
        (local.set $top (i32.load offset={CTX_GRAY_TOP} (local.get $ctx)))
        (local.set $budget (i32.sub (local.get $budget) (i32.const 8))))

      ;; Visit each slot.
      (local.set $bits (i32.and (local.get $bits) (local.get $sifted)))
      (local.set $sifted (i32.const -1))
      (br_if $nextWork (i32.eqz (local.get $bits)))
      (loop $nextSlot
        (block $next
          (local.set $slot (i32.add (local.get $base) (i32.shl (i32.ctz (local.get $bits)) (i32.const 2))))
          (local.set $bits (i32.and (local.get $bits) (i32.sub (local.get $bits) (i32.const 1))))
          (local.set $value (i32.load (local.get $slot)))
          (br_if $next (i32.lt_u (local.get $value) (global.get $nurseryStart)))
          (br_if $next (i32.and (local.get $value) (i32.const {IMMEDIATE_BITS})))

          (block $slowVisit
            (if (i32.ge_u (local.get $value) (global.get $nurseryEnd))
              (then
                ;; An old target: mark it.
                (br_if $next (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_SEE_OLD}))))
                (if (i32.and (local.get $mode) (i32.const {MODE_MOVING}))
                  (then (br_if $slowVisit (i32.load8_u
                    (i32.add (global.get $blockMoves) (i32.shr_u (local.get $value) (i32.const {BLOCK_SHIFT})))))))
                (local.set $word (i32.add (global.get $whiteBits)
                  (i32.shl (i32.shr_u (local.get $value) (i32.const {CARD_SHIFT})) (i32.const 2))))
                (local.set $bit (i32.shl (i32.const 1) (i32.shr_u (local.get $value) (i32.const {GRANULE_SHIFT}))))
                (br_if $next (i32.eqz (i32.and (local.tee $i (i32.load (local.get $word))) (local.get $bit))))
                (if (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_MARK})))
                  (then
                    (br_if $slowVisit (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_FEED_MARKER}))))
                    (i32.store8
                      (i32.add (global.get $modUnionCards) (i32.shr_u (local.get $slot) (i32.const {CARD_SHIFT})))
                      (i32.const 1))
                    (i32.store8
                      (i32.add (global.get $modUnionSummary) (i32.shr_u (local.get $slot) (i32.const {SUMMARY_SHIFT})))
                      (i32.const 1))
                    (br $next)))
                (br_if $slowVisit (i32.eq (local.get $top) (i32.load offset={CTX_GRAY_LIMIT} (local.get $ctx))))
                (if (i32.and (local.get $mode) (i32.const {MODE_ATOMIC}))
                  (then (br_if $next (i32.eqz (i32.and (local.get $bit)
                    (i32.atomic.rmw.and (local.get $word) (i32.xor (local.get $bit) (i32.const -1)))))))
                  (else (i32.store (local.get $word) (i32.xor (local.get $i) (local.get $bit)))))
                (br_if $next (i32.and (i32.const {LEAF_KIND}) (i32.load8_u
                  (i32.add (global.get $blockKinds) (i32.shr_u (local.get $value) (i32.const {BLOCK_SHIFT}))))))
                (i32.store (local.get $top) (local.get $value))
                (local.set $top (i32.add (local.get $top) (i32.const 4)))
                (br $next)))

            ;; A young target: promote it.
            (br_if $slowVisit (i32.eqz (i32.and (local.get $mode) (i32.const {MODE_PROMOTE}))))
            (local.set $value (i32.sub (local.get $value) (i32.const {HEADER_SIZE})))
            (local.set $header (i32.load (local.get $value)))
            (if (i32.ne (local.get $header) (local.get $copyHeader))
              (then
                (if (i32.and (local.get $header) (i32.const {FORWARDED}))
                  (then
                    (i32.store (local.get $slot) (i32.sub (local.get $header) (i32.const {FORWARDED})))
                    (br $next)))
                (br_if $slowVisit (i32.and (local.get $header) (i32.const {STAYS})))
                (local.set $vtable (i32.and (local.get $header) (i32.const {VTABLE_MASK})))
                (br_if $slowVisit (i32.and (i32.load offset={VT_FLAGS} (local.get $vtable)) (i32.const {SLOW_COPY})))
                (local.set $copySlots (i32.load offset={VT_HEAD_SLOTS} (local.get $vtable)))
                (local.set $copySize (i32.load offset={VT_BASE_SIZE} (local.get $vtable)))
                (local.set $copyHeader (local.get $header))
                (if (local.tee $i (i32.load offset={VT_ELEMENT_SIZE} (local.get $vtable)))
                  (then
                    (local.set $copyHeader (i32.const -1))
                    (local.set $copySize (i32.and (i32.const -8) (i32.add
                      (i32.add (local.get $copySize) (i32.const 7))
                      (i32.mul (local.get $i) (i32.load offset=4 (local.get $value))))))))
                (local.set $cells (i32.add (i32.load offset={CTX_ALLOCATOR} (local.get $ctx)) (i32.shl
                  (i32.load8_u (i32.add (global.get $sizeClasses) (i32.shr_u (local.get $copySize) (i32.const 3))))
                  (i32.const {RUN_SHIFT}))))
                (if (i32.eqz (local.get $copySlots))
                  (then (local.set $cells
                    (i32.add (local.get $cells) (i32.shl (i32.const {LEAF_KIND}) (i32.const {RUN_SHIFT}))))))))
            (br_if $slowVisit (i32.eq (local.get $top) (i32.load offset={CTX_GRAY_LIMIT} (local.get $ctx))))

            ;; Find a free cell in the block that this size is being allocated from.
            (local.set $cellSize (i32.load offset={RUN_CELL_SIZE} (local.get $cells)))
            (local.set $copy (i32.load offset={RUN_CURSOR} (local.get $cells)))
            (loop $nextCell
              (br_if $slowVisit (i32.ge_u (local.get $copy) (i32.load offset={RUN_LIMIT} (local.get $cells))))
              (local.set $word (i32.shl (i32.shr_u (local.get $copy) (i32.const {CARD_SHIFT})) (i32.const 2)))
              (local.set $bit (i32.shl (i32.const 1) (i32.shr_u (local.get $copy) (i32.const {GRANULE_SHIFT}))))
              (if (i32.and (local.get $bit) (i32.load (i32.add (global.get $allocatedBits) (local.get $word))))
                (then
                  (local.set $copy (i32.add (local.get $copy) (local.get $cellSize)))
                  (br $nextCell))))

            ;; Copy 16 bytes at a time, from the end. The last step may overlap the one before.
            (local.set $i (local.get $copySize))
            (loop $nextBytes
              (if (i32.gt_u (local.get $i) (i32.const 16))
                (then
                  (local.set $i (i32.sub (local.get $i) (i32.const 16)))
                  (v128.store (i32.sub (i32.add (local.get $copy) (local.get $i)) (i32.const {HEADER_SIZE}))
                    (v128.load (i32.add (local.get $value) (local.get $i))))
                  (br $nextBytes))))
            (v128.store (i32.sub (local.get $copy) (i32.const {HEADER_SIZE})) (v128.load (local.get $value)))

            (if (i32.and (local.get $mode) (i32.const {MODE_ATOMIC}))
              (then (br_if $slowVisit (i32.ne (local.get $header) (i32.atomic.rmw.cmpxchg
                (local.get $value) (local.get $header) (i32.or (local.get $copy) (i32.const {FORWARDED}))))))
              (else (i32.store (local.get $value) (i32.or (local.get $copy) (i32.const {FORWARDED})))))
            (i32.store (local.get $slot) (local.get $copy))

            ;; The copy stands: take its cell.
            (i32.store offset={RUN_CURSOR} (local.get $cells) (i32.add (local.get $copy) (local.get $cellSize)))
            (local.set $i (i32.add (global.get $allocatedBits) (local.get $word)))
            (i32.store (local.get $i) (i32.or (i32.load (local.get $i)) (local.get $bit)))
            (if (i32.and (local.get $mode) (i32.const {MODE_COPY_WHITE}))
              (then
                (local.set $i (i32.add (global.get $whiteBits) (local.get $word)))
                (i32.store (local.get $i) (i32.or (i32.load (local.get $i)) (local.get $bit)))))
            (i32.store offset={CTX_PROMOTED_BYTES} (local.get $ctx)
              (i32.add (i32.load offset={CTX_PROMOTED_BYTES} (local.get $ctx)) (local.get $copySize)))
            (i32.store offset={CTX_CELL_BYTES} (local.get $ctx)
              (i32.add (i32.load offset={CTX_CELL_BYTES} (local.get $ctx)) (local.get $cellSize)))

            ;; A small object need not be gray if none of its slots holds anything that this collection looks at.
            (br_if $next (i32.eqz (i32.and (local.get $copySlots) (i32.or (i32.const {BEYOND_HEAD})
              (i32x4.bitmask (i32x4.le_u
                (i32x4.sub (v128.load offset={HEADER_SIZE} (local.get $value)) (local.get $firstSeen))
                (local.get $spanSeen)))))))
            (i32.store (local.get $top) (local.get $copy))
            (local.set $top (i32.add (local.get $top) (i32.const 4)))
            (br $next))

          (i32.store offset={CTX_GRAY_TOP} (local.get $ctx) (local.get $top))
          (call $visit (local.get $slot))
          (local.set $top (i32.load offset={CTX_GRAY_TOP} (local.get $ctx))))
        (br_if $nextSlot (local.get $bits)))
      (br $nextWork))))
