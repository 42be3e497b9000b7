// The sum of the squares of the first n elements.
func.func @total(%a: memref<?xi32>, %n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = affine.for %i = 0 to %n iter_args(%partial = %zero) -> (i32) {
    %x = affine.load %a[%i] : memref<?xi32>
    %y = arith.muli %x, %x : i32
    %z = arith.addi %y, %partial : i32
    affine.yield %z : i32
  }
  return %sum : i32
}
