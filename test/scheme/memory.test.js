import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { openScheme, schemeForTest, scratchFile, STRESS } from "./support.js";

const SMALL = { maxHeapSize: "2m", nurserySize: "256k" };

function closings(heap) {
  const by = [];
  heap.probes.on("scheme:port-close", (_path, closer) => by.push(closer));
  return by;
}

describe("frames", () => {
  it("runs tail calls in constant space", () => {
    const { run } = schemeForTest(SMALL);
    run(
      "(define (down n) (cond ((= n 0) 'done) (else (and #t (or #f (when #t (apply down (list (- n 1)))))))))",
    );
    expect(run("(down 50000)")).toBe("done");
  });

  it("recurses deeper than the JS stack could", () => {
    const { run } = schemeForTest();
    expect(run("(define (sum n) (if (= n 0) 0 (+ n (sum (- n 1))))) (sum 50000)")).toBe("1250025000");
  });

  it("survives a recursion that fills the heap", () => {
    const { run, heap } = schemeForTest(SMALL);
    run("(define kept (list 1 2)) (define (forever) (+ 1 (forever)))");
    expect(() => run("(forever)")).toThrow(
      expect.objectContaining({ cause: expect.objectContaining({ code: "OUT_OF_MEMORY" }) }),
    );
    expect(run("(reverse kept)")).toBe("(2 1)");
    heap.verify();
  });
});

describe("symbols", () => {
  const MAKE = "(define (make n) (do ((i 0 (+ i 1))) ((= i n)) (string->symbol (number->string i))))";

  it("forgets those that nothing refers to, when caches are cleaned", () => {
    const { run, heap } = schemeForTest();
    run(`${MAKE} (define kept (string->symbol "7")) (gc)`);
    const before = Number(run("(symbol-count)"));
    expect(run("(make 100) (symbol-count)")).toBe(String(before + 99));
    heap.collect();
    heap.collect({ cacheCleanup: true });
    expect(run("(symbol-count)")).toBe(String(before));
    expect(run('(eq? kept (string->symbol "7"))')).toBe("#t");
  });

  it("keeps the table bounded unasked", () => {
    expect(Number(schemeForTest(SMALL).run(`${MAKE} (make 15000) (symbol-count)`))).toBeLessThan(5000);
  });
});

it("keeps the values of globals as their range grows", () => {
  const { run } = schemeForTest({ ...STRESS, debug: { collectEvery: 50, poison: true } });
  const numbers = Array.from({ length: 600 }, (_, i) => i);
  run(numbers.map((i) => `(define g${i} (list ${i}))`).join(""));
  expect(run(`(gc) (map car (list ${numbers.map((i) => `g${i}`).join(" ")}))`)).toBe(
    `(${numbers.join(" ")})`,
  );
});

describe("tables", () => {
  it("finds keys that have moved, through growth and deletion", () => {
    const { run } = schemeForTest(STRESS);
    run("(define t (make-table)) (define keys (map list '(1 2 3 4 5 6 7 8 9)))");
    run("(for-each (lambda (key) (table-set! t key (* 0.5 (car key)))) keys)");
    run("(table-set! t -1 'minus) (table-delete! t (cadr keys)) (table-set! t (car keys) #f)");
    expect(run("(map (lambda (key) (table-ref t key 'none)) (cons -1 keys))")).toBe(
      "(minus #f none 1.5 2 2.5 3 3.5 4 4.5)",
    );
  });

  it("drops an entry with its key, even if the value refers to the key", () => {
    const { run } = schemeForTest();
    run("(define t (make-table)) (define head (list 0))");
    run(
      "(do ((i 0 (+ i 1)) (key head (car (table-ref t key)))) ((= i 20)) (table-set! t key (cons (list i) key)))",
    );
    expect(run("(gc) (table-count t)")).toBe("20");
    expect(run("(set! head #f) (gc) (table-count t)")).toBe("0");
  });
});

describe("ports", () => {
  it("writes, closes and reads back", () => {
    const { run, heap } = schemeForTest(STRESS);
    const by = closings(heap);
    const path = JSON.stringify(scratchFile("out.txt"));
    run(`(define p (open-output-file ${path})) (write "é" p) (newline p) (display 2 p) (close-port p)`);
    expect(() => run("(display 1 p)")).toThrow("the port is not open for output");
    run(`(set! p (open-input-file ${path})) (gc)`);
    expect(run("(list (read-line p) (read-line p) (read-line p))")).toBe('("\\"é\\"" "2" #<eof>)');
    expect(by).toEqual(["program"]);
  });

  it("closes a dead port after the wills that died with it", () => {
    const { run, heap } = schemeForTest();
    const by = closings(heap);
    const path = scratchFile("out.txt");
    run(`(define (will p) (make-will (lambda () (display "will " p))))`);
    run(`(let* ((p #f) (early (make-will (lambda () (display "will " p)))))
           (set! p (open-output-file ${JSON.stringify(path)}))
           (will p)
           (display "body " p))`);
    expect(readFileSync(path, "utf8")).toBe("");
    run("(gc)");
    expect(readFileSync(path, "utf8")).toBe("body will will ");
    expect(by).toEqual(["finalizer"]);
  });

  it("runs finalizers in the middle of a program that never asks", () => {
    const { run } = schemeForTest(SMALL);
    run("(define done #f)");
    run("(define (wait n) (cond (done 'ran) ((= n 0) 'never) (else (wait (- n 1)))))");
    expect(run("(begin (make-will (lambda () (set! done #t))) (wait 100000))")).toBe("ran");
  });

  it("flushes a port that is still open at exit", () => {
    const { run, heap, close } = openScheme();
    const by = closings(heap);
    const path = scratchFile("out.txt");
    run(`(define p (open-output-file ${JSON.stringify(path)})) (display "late" p)`);
    close();
    expect([readFileSync(path, "utf8"), by]).toEqual(["late", ["exit"]]);
  });
});

it("fires a probe for each procedure entered", () => {
  const { run, heap } = schemeForTest();
  const names = [];
  heap.probes.on("scheme:procedure-entry", (name) => names.push(name));
  run("(define (twice f) (f) (f)) (twice (lambda () 1))");
  expect(names).toEqual(["twice", "lambda", "lambda"]);
});
