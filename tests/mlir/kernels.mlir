// One function for each part of the dialects that upstream's files do not use. The tests say what each computes.
#half = affine_map<(d0)[s0] -> ((d0 - s0) floordiv 2)>
memref.global "private" constant @weights : memref<4xi32> = dense<[3, -1, 4, 1]>
llvm.mlir.global internal constant @table(dense<[10, 20, 30]> : tensor<3xi16>) {addr_space = 0 : i32} : !llvm.array<3 x i16>
llvm.mlir.global external @calls(5 : i32) {addr_space = 0 : i32} : i32
llvm.func @sqrtf(f32) -> f32

func.func @subscripts(%out: memref<8x5xi64>, %n: index) {
  affine.for %i = 0 to 8 {
    %floor = affine.apply #half(%i)[%n]
    %ceil = affine.apply affine_map<(d0)[s0] -> ((d0 - s0) ceildiv 3)>(%i)[%n]
    %mod = affine.apply affine_map<(d0)[s0] -> ((d0 - s0) mod 3)>(%i)[%n]
    %low = affine.min affine_map<(d0)[s0] -> (d0, s0, 6)>(%i)[%n]
    %high = affine.max affine_map<(d0)[s0] -> (d0 * 2 - 1, s0)>(%i)[%n]
    %0 = arith.index_cast %floor : index to i64
    %1 = arith.index_cast %ceil : index to i64
    %2 = arith.index_cast %mod : index to i64
    %3 = arith.index_cast %low : index to i64
    %4 = arith.index_cast %high : index to i64
    affine.store %0, %out[%i, 0] : memref<8x5xi64>
    affine.store %1, %out[%i, 1] : memref<8x5xi64>
    affine.store %2, %out[%i, 2] : memref<8x5xi64>
    affine.store %3, %out[%i, 3] : memref<8x5xi64>
    affine.store %4, %out[%i, symbol(%n) - 1] : memref<8x5xi64>
  }
  return
}

func.func @triangle(%a: memref<6x6xi32>, %n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to %n step 2 iter_args(%outer = %zero) -> (i32) {
    %row = affine.for %j = affine_map<(d0) -> (d0)>(%i) to min affine_map<(d0) -> (d0 + 3, 6)>(%i) iter_args(%sum = %outer) -> (i32) {
      %x = affine.load %a[%i, %j] : memref<6x6xi32>
      %next = affine.if affine_set<(d0, d1) : (d0 - d1 == 0, d0 - 1 >= 0)>(%i, %j) -> i32 {
        %less = arith.subi %sum, %x : i32
        affine.yield %less : i32
      } else {
        %more = arith.addi %sum, %x : i32
        affine.yield %more : i32
      }
      affine.yield %next : i32
    }
    affine.yield %row : i32
  }
  return %total : i32
}

func.func @collatz(%start: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %r:2 = scf.while (%x = %start, %n = %c0) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi ne, %x, %c1 : i32
    scf.condition(%more) %x, %n : i32, i32
  } do {
  ^bb0(%y: i32, %m: i32):
    %odd = arith.trunci %y : i32 to i1
    %z = scf.if %odd -> (i32) {
      %t = arith.muli %y, %c3 : i32
      %u = arith.addi %t, %c1 : i32
      scf.yield %u : i32
    } else {
      %h = arith.shrui %y, %c1 : i32
      scf.yield %h : i32
    }
    %k = arith.addi %m, %c1 : i32
    scf.yield %z, %k : i32, i32
  }
  return %r#1 : i32
}

func.func @integers(%a: i32, %b: i32, %out: memref<10xi32>) {
  %0 = arith.floordivsi %a, %b : i32
  %1 = arith.ceildivsi %a, %b : i32
  %2 = arith.divui %a, %b : i32
  %3 = arith.remsi %a, %b : i32
  %4 = arith.maxui %a, %b : i32
  %5 = arith.minsi %a, %b : i32
  %6 = math.absi %a : i32
  %7 = math.ctpop %a : i32
  %8 = arith.xori %a, %b : i32
  %9 = arith.ceildivui %a, %b : i32
  affine.store %0, %out[0] : memref<10xi32>
  affine.store %1, %out[1] : memref<10xi32>
  affine.store %2, %out[2] : memref<10xi32>
  affine.store %3, %out[3] : memref<10xi32>
  affine.store %4, %out[4] : memref<10xi32>
  affine.store %5, %out[5] : memref<10xi32>
  affine.store %6, %out[6] : memref<10xi32>
  affine.store %7, %out[7] : memref<10xi32>
  affine.store %8, %out[8] : memref<10xi32>
  affine.store %9, %out[9] : memref<10xi32>
  return
}

func.func @floats(%x: f64, %n: i8) -> f64 {
  %0 = arith.uitofp %n : i8 to f64
  %1 = math.absf %x : f64
  %2 = math.sqrt %1 : f64
  %3 = math.copysign %2, %x : f64
  %4 = arith.maximumf %3, %x : f64
  %whole = math.floor %x : f64
  %5 = arith.remf %whole, %0 : f64
  %6 = arith.cmpf ult, %5, %2 : f64
  %7 = arith.negf %0 : f64
  %8 = arith.select %6, %7, %0 : f64
  %9 = math.rsqrt %1 : f64
  %10 = arith.addf %4, %8 : f64
  %11 = arith.mulf %10, %9 : f64
  return %11 : f64
}

func.func private @weigh(%x: i32, %i: index) -> i32 {
  %weights = memref.get_global @weights : memref<4xi32>
  %w = memref.load %weights[%i] : memref<4xi32>
  %y = arith.muli %x, %w : i32
  return %y : i32
}

func.func @buffers(%a: memref<3x4xi32>, %out: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %local = memref.alloca() : memref<4xi32>
  %row = memref.subview %a[2, 0] [1, 4] [1, 1] : memref<3x4xi32> to memref<4xi32, strided<[1], offset: 8>>
  %n = memref.dim %a, %c1 : memref<3x4xi32>
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %row[%i] : memref<4xi32, strided<[1], offset: 8>>
    %y = func.call @weigh(%x, %i) : (i32, index) -> i32
    memref.store %y, %local[%i] : memref<4xi32>
  }
  memref.copy %local, %out : memref<4xi32> to memref<4xi32>
  return
}

func.func @choose(%x: i32) -> i32 {
  %seven = arith.constant 7 : i32
  cf.switch %x : i32, [
    default: ^done(%x : i32),
    -1: ^done(%seven : i32),
    2: ^double
  ]
^double:
  %y = arith.addi %x, %x : i32
  cf.br ^done(%y : i32)
^done(%r: i32):
  return %r : i32
}

llvm.func @records(%p: !llvm.ptr {neura.dtype = "int32"}, %i: i64) -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %zero = llvm.mlir.constant(0 : i8) : i8
  %eight = llvm.mlir.constant(8 : i64) : i64
  %table = llvm.mlir.addressof @table : !llvm.ptr
  %calls = llvm.mlir.addressof @calls : !llvm.ptr
  %slot = llvm.alloca %one x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
  llvm.intr.lifetime.start 4, %slot : !llvm.ptr
  %field = llvm.getelementptr inbounds|nuw %p[%i, 1, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<"pair", (i8, array<2 x i32>)>
  %x = llvm.load %field {alignment = 4 : i64} : !llvm.ptr -> i32
  llvm.store %x, %slot : i32, !llvm.ptr
  %entry = llvm.getelementptr %table[0, %i] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<3 x i16>
  %short = llvm.load %entry : !llvm.ptr -> i16
  %y = llvm.zext nneg %short : i16 to i32
  "llvm.intr.memset"(%p, %zero, %eight) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  llvm.switch %i : i64, ^other [
    1: ^done(%y : i32)
  ]
^other:
  %again = llvm.load %slot : !llvm.ptr -> i32
  %big = llvm.intr.smax(%again, %y) : (i32, i32) -> i32
  llvm.br ^done(%big : i32)
^done(%r: i32):
  %c = llvm.load %calls : !llvm.ptr -> i32
  %sum = llvm.add %r, %c overflow<nsw> : i32
  llvm.return %sum : i32
}

llvm.func @shift(%p: !llvm.ptr {neura.dtype = "int8"}, %n: i64, %x: f32) -> f32 {
  %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i8
  "llvm.intr.memmove"(%q, %p, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %root = llvm.call @sqrtf(%x) : (f32) -> f32
  %r = llvm.intr.fmuladd(%root, %x, %x) : (f32, f32, f32) -> f32
  llvm.return %r : f32
}

func.func @lanes(%p: !llvm.ptr {neura.dtype = "int32"}) -> i32 {
  %k = "neura.constant"() <{value = dense<[1, 2, 3, 4]> : vector<4xi32>}> : () -> vector<4xi32>
  %v = "neura.load"(%p) : (!llvm.ptr) -> vector<4xi32>
  %m = "neura.vmul"(%v, %k) : (vector<4xi32>, vector<4xi32>) -> vector<4xi32>
  %s = arith.addi %m, %k : vector<4xi32>
  "neura.store"(%s, %p) : (vector<4xi32>, !llvm.ptr) -> ()
  %r = "neura.vector.reduce.add"(%s) : (vector<4xi32>) -> i32
  return %r : i32
}
