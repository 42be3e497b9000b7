#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d1, 0, 0)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d0, d1, 0, 0)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1) -> (d1)>
#map6 = affine_map<(d0, d1) -> (d0)>
#map7 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @main(%arg0: tensor<1x1x12x12xf32>) -> tensor<1x3xf32> {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 0xFF800000 : f32
    %cst_2 = arith.constant dense_resource<torch_tensor_3_torch.float32> : tensor<3xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_3_4_torch.float32> : tensor<3x4xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_4_torch.float32_5> : tensor<4xf32>
    %cst_5 = arith.constant dense_resource<torch_tensor_4_1_3_3_torch.float32_1> : tensor<4x1x3x3xf32>
    %cst_6 = arith.constant dense_resource<torch_tensor_4_torch.float32_4> : tensor<4xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_4_torch.float32_3> : tensor<4xf32>
    %cst_8 = arith.constant 1.000000e-05 : f64
    %cst_9 = arith.constant dense_resource<torch_tensor_4_torch.float32_2> : tensor<4xf32>
    %cst_10 = arith.constant dense_resource<torch_tensor_4_torch.float32_1> : tensor<4xf32>
    %cst_11 = arith.constant dense_resource<torch_tensor_4_1_3_3_torch.float32> : tensor<4x1x3x3xf32>
    %cst_12 = arith.constant dense_resource<torch_tensor_4_torch.float32> : tensor<4xf32>
    %cst_13 = arith.constant 3.000000e+00 : f32
    %cst_14 = arith.constant 6.000000e+00 : f32
    %cst_15 = arith.constant 1.600000e+01 : f32
    %padded = tensor.pad %arg0 low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<1x1x12x12xf32> to tensor<1x1x14x14xf32>
    %0 = tensor.empty() : tensor<1x4x12x12xf32>
    %broadcasted = linalg.broadcast ins(%cst_12 : tensor<4xf32>) outs(%0 : tensor<1x4x12x12xf32>) dimensions = [0, 2, 3] 
    %1 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%padded, %cst_11 : tensor<1x1x14x14xf32>, tensor<4x1x3x3xf32>) outs(%broadcasted : tensor<1x4x12x12xf32>) -> tensor<1x4x12x12xf32>
    %2 = tensor.empty() : tensor<4xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%cst_9 : tensor<4xf32>) outs(%2 : tensor<4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.truncf %cst_8 : f64 to f32
      %44 = arith.addf %in, %43 : f32
      linalg.yield %44 : f32
    } -> tensor<4xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%3 : tensor<4xf32>) outs(%2 : tensor<4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = math.sqrt %in : f32
      linalg.yield %43 : f32
    } -> tensor<4xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%4 : tensor<4xf32>) outs(%2 : tensor<4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.cmpf one, %in, %cst : f32
      cf.assert %43, "unimplemented: tensor with zero element"
      %44 = arith.divf %cst_0, %in : f32
      linalg.yield %44 : f32
    } -> tensor<4xf32>
    %expanded = tensor.expand_shape %cst_10 [[0, 1, 2]] output_shape [4, 1, 1] : tensor<4xf32> into tensor<4x1x1xf32>
    %expanded_16 = tensor.expand_shape %5 [[0, 1, 2]] output_shape [4, 1, 1] : tensor<4xf32> into tensor<4x1x1xf32>
    %6 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1, %expanded : tensor<1x4x12x12xf32>, tensor<4x1x1xf32>) outs(%0 : tensor<1x4x12x12xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.subf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x12x12xf32>
    %7 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%6, %expanded_16 : tensor<1x4x12x12xf32>, tensor<4x1x1xf32>) outs(%0 : tensor<1x4x12x12xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.mulf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x12x12xf32>
    %expanded_17 = tensor.expand_shape %cst_7 [[0, 1, 2]] output_shape [4, 1, 1] : tensor<4xf32> into tensor<4x1x1xf32>
    %8 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%7, %expanded_17 : tensor<1x4x12x12xf32>, tensor<4x1x1xf32>) outs(%0 : tensor<1x4x12x12xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.mulf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x12x12xf32>
    %expanded_18 = tensor.expand_shape %cst_6 [[0, 1, 2]] output_shape [4, 1, 1] : tensor<4xf32> into tensor<4x1x1xf32>
    %9 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%8, %expanded_18 : tensor<1x4x12x12xf32>, tensor<4x1x1xf32>) outs(%0 : tensor<1x4x12x12xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.addf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x12x12xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9 : tensor<1x4x12x12xf32>) outs(%0 : tensor<1x4x12x12xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.cmpf ugt, %in, %cst : f32
      %44 = arith.select %43, %in, %cst : f32
      linalg.yield %44 : f32
    } -> tensor<1x4x12x12xf32>
    %11 = tensor.empty() : tensor<1x4x6x6xf32>
    %12 = linalg.fill ins(%cst_1 : f32) outs(%11 : tensor<1x4x6x6xf32>) -> tensor<1x4x6x6xf32>
    %13 = tensor.empty() : tensor<2x2xf32>
    %14 = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>} ins(%10, %13 : tensor<1x4x12x12xf32>, tensor<2x2xf32>) outs(%12 : tensor<1x4x6x6xf32>) -> tensor<1x4x6x6xf32>
    %15 = tensor.empty() : tensor<1x4x4x4xf32>
    %broadcasted_19 = linalg.broadcast ins(%cst_4 : tensor<4xf32>) outs(%15 : tensor<1x4x4x4xf32>) dimensions = [0, 2, 3] 
    %collapsed = tensor.collapse_shape %cst_5 [[0, 1], [2], [3]] : tensor<4x1x3x3xf32> into tensor<4x3x3xf32>
    %16 = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%14, %collapsed : tensor<1x4x6x6xf32>, tensor<4x3x3xf32>) outs(%broadcasted_19 : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%16 : tensor<1x4x4x4xf32>) outs(%15 : tensor<1x4x4x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.addf %in, %cst_13 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x4x4xf32>
    %18 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%17 : tensor<1x4x4x4xf32>) outs(%15 : tensor<1x4x4x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.cmpf ult, %in, %cst : f32
      %44 = arith.select %43, %cst, %in : f32
      linalg.yield %44 : f32
    } -> tensor<1x4x4x4xf32>
    %19 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%18 : tensor<1x4x4x4xf32>) outs(%15 : tensor<1x4x4x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.cmpf ugt, %in, %cst_14 : f32
      %44 = arith.select %43, %cst_14, %in : f32
      linalg.yield %44 : f32
    } -> tensor<1x4x4x4xf32>
    %20 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%16, %19 : tensor<1x4x4x4xf32>, tensor<1x4x4x4xf32>) outs(%15 : tensor<1x4x4x4xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.mulf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x4x4xf32>
    %21 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%20 : tensor<1x4x4x4xf32>) outs(%15 : tensor<1x4x4x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.divf %in, %cst_14 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x4x4xf32>
    %22 = tensor.empty() : tensor<1x4x1x1xf32>
    %23 = linalg.fill ins(%cst : f32) outs(%22 : tensor<1x4x1x1xf32>) -> tensor<1x4x1x1xf32>
    %24 = linalg.generic {indexing_maps = [#map1, #map3], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%21 : tensor<1x4x4x4xf32>) outs(%23 : tensor<1x4x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.addf %in, %out : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x1x1xf32>
    %25 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%24 : tensor<1x4x1x1xf32>) outs(%22 : tensor<1x4x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.divf %in, %cst_15 : f32
      linalg.yield %43 : f32
    } -> tensor<1x4x1x1xf32>
    %collapsed_20 = tensor.collapse_shape %25 [[0], [1, 2, 3]] : tensor<1x4x1x1xf32> into tensor<1x4xf32>
    %26 = tensor.empty() : tensor<4x3xf32>
    %transposed = linalg.transpose ins(%cst_3 : tensor<3x4xf32>) outs(%26 : tensor<4x3xf32>) permutation = [1, 0] 
    %27 = tensor.empty() : tensor<1x3xf32>
    %28 = linalg.fill ins(%cst : f32) outs(%27 : tensor<1x3xf32>) -> tensor<1x3xf32>
    %29 = linalg.matmul ins(%collapsed_20, %transposed : tensor<1x4xf32>, tensor<4x3xf32>) outs(%28 : tensor<1x3xf32>) -> tensor<1x3xf32>
    %30 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%29, %cst_2 : tensor<1x3xf32>, tensor<3xf32>) outs(%27 : tensor<1x3xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.addf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x3xf32>
    %31 = tensor.empty() : tensor<1xi64>
    %32 = linalg.fill ins(%c0_i64 : i64) outs(%31 : tensor<1xi64>) -> tensor<1xi64>
    %33 = tensor.empty() : tensor<1xf32>
    %34 = linalg.fill ins(%cst_1 : f32) outs(%33 : tensor<1xf32>) -> tensor<1xf32>
    %35:2 = linalg.generic {indexing_maps = [#map4, #map6, #map6], iterator_types = ["parallel", "reduction"]} ins(%30 : tensor<1x3xf32>) outs(%34, %32 : tensor<1xf32>, tensor<1xi64>) {
    ^bb0(%in: f32, %out: f32, %out_22: i64):
      %43 = linalg.index 1 : index
      %44 = arith.index_cast %43 : index to i64
      %45 = arith.maximumf %in, %out : f32
      %46 = arith.cmpf ogt, %in, %out : f32
      %47 = arith.select %46, %44, %out_22 : i64
      linalg.yield %45, %47 : f32, i64
    } -> (tensor<1xf32>, tensor<1xi64>)
    %expanded_21 = tensor.expand_shape %35#0 [[0, 1]] output_shape [1, 1] : tensor<1xf32> into tensor<1x1xf32>
    %36 = linalg.generic {indexing_maps = [#map4, #map7, #map4], iterator_types = ["parallel", "parallel"]} ins(%30, %expanded_21 : tensor<1x3xf32>, tensor<1x1xf32>) outs(%27 : tensor<1x3xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.subf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x3xf32>
    %37 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%36 : tensor<1x3xf32>) outs(%27 : tensor<1x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = math.exp %in : f32
      linalg.yield %43 : f32
    } -> tensor<1x3xf32>
    %38 = tensor.empty() : tensor<1x1xf32>
    %39 = linalg.fill ins(%cst : f32) outs(%38 : tensor<1x1xf32>) -> tensor<1x1xf32>
    %40 = linalg.generic {indexing_maps = [#map4, #map7], iterator_types = ["parallel", "reduction"]} ins(%37 : tensor<1x3xf32>) outs(%39 : tensor<1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = arith.addf %in, %out : f32
      linalg.yield %43 : f32
    } -> tensor<1x1xf32>
    %41 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%40 : tensor<1x1xf32>) outs(%38 : tensor<1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %43 = math.log %in : f32
      linalg.yield %43 : f32
    } -> tensor<1x1xf32>
    %42 = linalg.generic {indexing_maps = [#map4, #map7, #map4], iterator_types = ["parallel", "parallel"]} ins(%36, %41 : tensor<1x3xf32>, tensor<1x1xf32>) outs(%27 : tensor<1x3xf32>) {
    ^bb0(%in: f32, %in_22: f32, %out: f32):
      %43 = arith.subf %in, %in_22 : f32
      linalg.yield %43 : f32
    } -> tensor<1x3xf32>
    return %42 : tensor<1x3xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_3_torch.float32: "0x040000007E69C4BE5CA515BE08ED273E",
      torch_tensor_3_4_torch.float32: "0x04000000E8A75DBE5A3DC13E2C0C55BEC4D4B1BE78B09D3D5271993EB4CEE6BE6A6AE73EAC2E383E5C5BB3BEC893DCBDB819DE3E",
      torch_tensor_4_torch.float32_5: "0x04000000646A803E12CA8F3EEBC5FE3CA00C9B3D",
      torch_tensor_4_1_3_3_torch.float32_1: "0x04000000C064883C5014B93DE803683EDBA8913EE2698A3E5BE37CBED6BF5ABDD3FA49BE7B0543BEF0EEA13D2832A03EC4B888BE93934E3E50F830BE46F784BD6278873E20669ABD96A4F83C669A6EBE4847913E167F30BDE0A579BE50E4C73DA6B172BEDE6C87BE9659A63CDE4F873E0B2FC1BD80A7203E52A8923EA064623ED80C33BEEBAA15BD2BD3D6BDAB3C89BEAB6A1039",
      torch_tensor_4_torch.float32_4: "0x0400000000000000000000000000000000000000",
      torch_tensor_4_torch.float32_3: "0x040000000000803F0000803F0000803F0000803F",
      torch_tensor_4_torch.float32_2: "0x040000000000803F0000803F0000803F0000803F",
      torch_tensor_4_torch.float32_1: "0x0400000000000000000000000000000000000000",
      torch_tensor_4_1_3_3_torch.float32: "0x04000000606A4BBDD69158BCB8BF693E16B6B8BDB69C953E8E4363BE16BE13BDABAA92BC6B4E183E885C693E166958BDDF648DBEC620293E1035CC3D061D093EB88E52BE3EAE5B3ED6A5A13E96F1EC3C33699FBED09C6F3E00157DBE10ED9C3D4068463DA8C11FBE96B3ED3D5CA698BEDB7B9B3D7B6358BE76A313BD0B9F2F3D0666913E68DB22BEA3AB5A3E8B712DBDD31B22BE",
      torch_tensor_4_torch.float32: "0x04000000D29D94BEFE969CBEC6ACA63EBB41AABD"
    }
  }
#-}
