import { afterAll, describe, expect, it } from "vitest";
import { openScheme, STRESS } from "./support.js";

const { run, close } = openScheme(STRESS);
afterAll(close);

describe("with a collection at every allocation", () => {
  it.each([
    ["(list (+) (+ 1 2 3) (- 5) (- 10 1 2) (* 2 3.5) (/ 1 4) (/ 2))", "(0 6 -5 7 7 0.25 0.5)"],
    ["(list (quotient -7 2) (remainder -7 2) (modulo -7 2) (expt 2 10) (sqrt 9))", "(-3 -1 1 1024 3)"],
    ["(list (+ 536870911 1) (- -536870912 1) (* 65536 65536) -1)", "(536870912 -536870913 4294967296 -1)"],
    ["(list (< 1 2 3) (< 1 3 2) (= 2 2.0) (eqv? 1.5 1.5) (eq? -3 (- 3)) (max 1 7 3))", "(#t #f #t #t #t 7)"],
    [
      `'(a "b\\n" #\\c #\\space #\\( #(1 (2 . 3)) #t () [x . (y)])`,
      `(a "b\\n" #\\c #\\space #\\( #(1 (2 . 3)) #t () (x y))`,
    ],
    ["#| block |# (+ 1 ; line\n 2)", "3"],
    ["((lambda (a . rest) (cons rest a)) 1.5 2.5 3.5)", "((2.5 3.5) . 1.5)"],
    ["(let* ((a 1) (b (+ a 1))) (let ((a b) (b a)) (list a b)))", "(2 1)"],
    [
      "(letrec ((e? (lambda (n) (or (= n 0) (o? (- n 1))))) (o? (lambda (n) (and (> n 0) (e? (- n 1)))))) (e? 9))",
      "#f",
    ],
    ["(define (counter) (define n 0) (lambda () (set! n (+ n 1)) n)) (define c (counter)) (c) (c)", "2"],
    [
      "(list (cond (#f 1) ((assq 'b '((a 1) (b 2))) => cadr)) (case 3 ((1 2) 'low) (else 'high)))",
      "(2 high)",
    ],
    ["(list (when 1 2 3) (unless #f 4) (and) (or) (if '() 'yes 'no))", "(3 4 #t #f yes)"],
    ["(let ((x '(1 2))) `(a ,@x #(,(car x)) . ,(cdr x)))", "(a 1 2 #(1) 2)"],
    [
      "(list (map + '(1 2) '(10 20 30)) (append '(1) '() '(2) 3) (filter odd? '(1 2 3)))",
      "((11 22) (1 2 . 3) (1 3))",
    ],
    ["(apply list 0.5 (list 1.5 2.5))", "(0.5 1.5 2.5)"],
    ['(let ((v (make-vector 3 (list 1)))) (vector-set! v 1 "x") v)', '#((1) "x" (1))'],
    [`(equal? (vector "a" '(1.5)) '#("a" (1.5)))`, "#t"],
    [`(string-append (substring "héllo" 1 3) (symbol->string '世界) (number->string 4))`, '"él世界4"'],
    [`(list (string-ref "abc" 1) (string->number "1e2") (string->number "x"))`, "(#\\b 100 #f)"],
    [`(eq? 'same (string->symbol "same"))`, "#t"],
    ["(+ 1 (call/cc (lambda (k) (* 100 (k 2)))))", "3"],
    [
      "(let ((k #f) (seen '())) (set! seen (cons (call/cc (lambda (c) (set! k c) 0)) seen)) (if (< (car seen) 2) (k (+ (car seen) 1)) seen))",
      "(2 1 0)",
    ],
    ["(let ((x (list 1 2))) (set-cdr! (cdr x) x) (list x x))", "((1 2 . #<cycle>) (1 2 . #<cycle>))"],
  ])("%s", (program, result) => {
    expect(run(program)).toBe(result);
  });

  it.each([
    ["1\n(car 5)", "test:2: expected a pair, got 5"],
    ["(vector-ref (vector 1) 1)", "expected a whole number below 1, got 1"],
    ["(string-ref 5 0)", "expected a string, got 5"],
    ["(make-vector -1)", "got -1"],
    ["(+ 1 'a)", "expected a number, got a"],
    ["(modulo 1 0)", "expected a divisor, got 0"],
    ["missing", "missing is not defined"],
    ["(set! missing 1)", "missing is not defined"],
    ["(letrec ((a b) (b 1)) a)", "b is not defined"],
    ["(5 6)", "5 is not a procedure"],
    ["(define (f x) x) (f)", "wrong number of arguments to f: expected 1, got 0"],
    ["(apply + 1)", "the last argument of apply is not a list"],
    [`(error "no good:" "x" '(1))`, 'no good: "x" (1)'],
    ["(let ((x)) x)", "malformed let"],
    ["(lambda (if) 1)", "if is a keyword, not a variable"],
    ["(lambda () (when 1 (define x 1)))", "the definition of x is not directly in a body"],
    ["\n(a\n(b)", "test:2: this ( is never closed"],
    ['"abc', 'this " is never closed'],
    ["(a \x1b[0m)", 'a control character in "\\u001b"'],
    ["(a]", "unexpected ]"],
    ["#\\nope", "unknown syntax #\\nope"],
    ['(open-input-file "no such file")', "ENOENT"],
  ])("%s is an error, and the next form runs", (program, message) => {
    expect(() => run(program)).toThrow(message);
    expect(run("(length '(1 2))")).toBe("2");
  });

  it("refuses source that nests too deeply for the reader", () => {
    expect(() => run("(".repeat(100_000))).toThrow("nested more than 1000 deep");
  });
});
