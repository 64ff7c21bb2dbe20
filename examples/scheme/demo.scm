; Ten million tail calls between two functions take no stack.
(define (even? n) (if (= n 0) (= 0 0) (odd? (- n 1))))
(define (odd? n) (if (= n 0) (= 0 1) (even? (- n 1))))
(even? 10000001)

; Closures, here as continuations, and integers of any size.
(define (factorial n k)
  (if (< n 2) (k 1) (factorial (- n 1) (lambda (rest) (k (* n rest))))))
(factorial 25 (lambda (x) x))

(define (map f list) (if (= list nil) nil (cons (f (car list)) (map f (cdr list)))))
(define (adder n) (lambda (x) (+ x n)))
(map (adder 10) (cons 1 (cons 2 nil)))
(map odd? (cons 1 (cons 2 nil)))
