module {
  func.func @main(%arg0: tensor<3x8xf32>) -> tensor<3x4xf32> {
    %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
    %1 = tosa.const_shape  {values = dense<[1, 3, 8]> : tensor<3xindex>} : () -> !tosa.shape<3>
    %2 = tosa.const_shape  {values = dense<[3, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %4 = tosa.const_shape  {values = dense<[3, 1, 8]> : tensor<3xindex>} : () -> !tosa.shape<3>
    %5 = tosa.const_shape  {values = dense<[1, 1, 8, 3]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %6 = tosa.const_shape  {values = dense<[3, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %7 = "tosa.const"() <{values = dense<[[[0.125166953, -0.124472961, 0.0687520429, 0.298505425, 0.11339727, 0.178113714, -6.090430e-03, 0.20086278], [-0.27605027, -0.30191794, -0.26160118, 0.183940604, 0.340359062, 0.278232217, -0.131916597, -0.239924684], [-0.0584398508, -0.21857363, -0.0999666303, -0.0735157803, -0.232018143, -0.0613996982, 0.349508166, -0.25504747], [-0.304624975, -0.0224689487, -0.311122477, 0.322111487, 0.0497862585, 0.209574014, -0.105626576, 0.183020249], [-0.197024375, 0.0127035659, -0.0271882564, 0.195993841, 0.342767626, -0.303864539, 0.123039924, 0.219655082], [0.0637366548, 0.198920608, 0.185141668, -0.26238963, -0.221728966, -0.203846931, 0.0678810775, -0.17904605], [0.0979494452, 0.234874725, 0.0404549055, 0.050807476, -0.190418959, 0.0566813573, 0.3406564, 0.283230662], [-0.136742532, 0.308543086, 0.161449015, 0.170526698, 0.239563689, -0.250897139, 0.00368620548, 0.11658518]]]> : tensor<1x8x8xf32>}> : () -> tensor<1x8x8xf32>
    %8 = "tosa.const"() <{values = dense_resource<torch_tensor_8_torch.float32> : tensor<1x8xf32>}> : () -> tensor<1x8xf32>
    %9 = "tosa.const"() <{values = dense<1.250000e-01> : tensor<1x1xf64>}> : () -> tensor<1x1xf64>
    %10 = "tosa.const"() <{values = dense<1.250000e-01> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
    %11 = "tosa.const"() <{values = dense<9.99999974E-6> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
    %12 = "tosa.const"() <{values = dense_resource<torch_tensor_8_torch.float32_1> : tensor<1x8xf32>}> : () -> tensor<1x8xf32>
    %13 = "tosa.const"() <{values = dense_resource<torch_tensor_8_torch.float32_2> : tensor<1x8xf32>}> : () -> tensor<1x8xf32>
    %14 = "tosa.const"() <{values = dense<[[[-0.118884116, -0.118387587, 0.185405791, -0.207883596, 0.308852196, 0.183846578, -0.0287430547, 0.253603488], [0.334399879, -0.156131521, -0.243919313, 0.0795054361, -0.0382312797, -0.179333866, 0.273954391, -0.123770833], [0.148575947, 0.318201572, -0.336841345, 0.294159681, -0.0194404442, -0.281537265, -0.207750961, -0.237805456], [0.304846853, -0.0853971838, -0.0542435832, -0.218830988, -0.212414965, -0.0860737711, 0.340949148, 0.154728577], [0.179181799, -0.0427310467, 0.161983907, 0.244681463, 0.324158281, 0.106759943, 0.00335758645, 0.0668585151], [-0.00502689648, 0.0641291291, 0.221472964, -0.286390603, -0.0122394869, 0.0355705917, 0.248332262, -0.177824423], [-0.233614713, 0.290232897, 0.128911152, 0.229962468, -0.0918880924, -0.0940514058, 0.14234516, -0.166113332], [-0.321324289, -0.0363796428, 0.267963976, 0.184323207, 0.0230956301, 0.045979809, -0.265917838, 0.309108049]]]> : tensor<1x8x8xf32>}> : () -> tensor<1x8x8xf32>
    %15 = "tosa.const"() <{values = dense_resource<torch_tensor_8_torch.float32_3> : tensor<1x8xf32>}> : () -> tensor<1x8xf32>
    %16 = "tosa.const"() <{values = dense<1.000000e+00> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
    %17 = "tosa.const"() <{values = dense<5.000000e-01> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
    %18 = "tosa.const"() <{values = dense<0.707106769> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
    %19 = tosa.reshape %arg0, %1 : (tensor<3x8xf32>, !tosa.shape<3>) -> tensor<1x3x8xf32>
    %20 = tosa.matmul %19, %7, %0, %0 : (tensor<1x3x8xf32>, tensor<1x8x8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x8xf32>
    %21 = tosa.reshape %20, %2 : (tensor<1x3x8xf32>, !tosa.shape<2>) -> tensor<3x8xf32>
    %22 = tosa.add %21, %8 : (tensor<3x8xf32>, tensor<1x8xf32>) -> tensor<3x8xf32>
    %23 = tosa.tanh %22 : (tensor<3x8xf32>) -> tensor<3x8xf32>
    %24 = tosa.cast %23 : (tensor<3x8xf32>) -> tensor<3x8xf64>
    %25 = tosa.reduce_sum %24 {axis = 1 : i32} : (tensor<3x8xf64>) -> tensor<3x1xf64>
    %26 = tosa.mul %25, %9, %3 : (tensor<3x1xf64>, tensor<1x1xf64>, tensor<1xi8>) -> tensor<3x1xf64>
    %27 = tosa.sub %24, %26 : (tensor<3x8xf64>, tensor<3x1xf64>) -> tensor<3x8xf64>
    %28 = tosa.mul %27, %27, %3 : (tensor<3x8xf64>, tensor<3x8xf64>, tensor<1xi8>) -> tensor<3x8xf64>
    %29 = tosa.reduce_sum %28 {axis = 1 : i32} : (tensor<3x8xf64>) -> tensor<3x1xf64>
    %30 = tosa.mul %29, %9, %3 : (tensor<3x1xf64>, tensor<1x1xf64>, tensor<1xi8>) -> tensor<3x1xf64>
    %31 = tosa.cast %30 : (tensor<3x1xf64>) -> tensor<3x1xf32>
    %32 = tosa.reduce_sum %23 {axis = 1 : i32} : (tensor<3x8xf32>) -> tensor<3x1xf32>
    %33 = tosa.mul %32, %10, %3 : (tensor<3x1xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<3x1xf32>
    %34 = tosa.add %31, %11 : (tensor<3x1xf32>, tensor<1x1xf32>) -> tensor<3x1xf32>
    %35 = tosa.rsqrt %34 : (tensor<3x1xf32>) -> tensor<3x1xf32>
    %36 = tosa.sub %23, %33 : (tensor<3x8xf32>, tensor<3x1xf32>) -> tensor<3x8xf32>
    %37 = tosa.mul %36, %35, %3 : (tensor<3x8xf32>, tensor<3x1xf32>, tensor<1xi8>) -> tensor<3x8xf32>
    %38 = tosa.mul %37, %12, %3 : (tensor<3x8xf32>, tensor<1x8xf32>, tensor<1xi8>) -> tensor<3x8xf32>
    %39 = tosa.add %38, %13 : (tensor<3x8xf32>, tensor<1x8xf32>) -> tensor<3x8xf32>
    %40 = tosa.sigmoid %39 : (tensor<3x8xf32>) -> tensor<3x8xf32>
    %41 = tosa.mul %39, %40, %3 : (tensor<3x8xf32>, tensor<3x8xf32>, tensor<1xi8>) -> tensor<3x8xf32>
    %42 = tosa.reshape %41, %1 : (tensor<3x8xf32>, !tosa.shape<3>) -> tensor<1x3x8xf32>
    %43 = tosa.matmul %42, %14, %0, %0 : (tensor<1x3x8xf32>, tensor<1x8x8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x8xf32>
    %44 = tosa.reshape %43, %2 : (tensor<1x3x8xf32>, !tosa.shape<2>) -> tensor<3x8xf32>
    %45 = tosa.add %44, %15 : (tensor<3x8xf32>, tensor<1x8xf32>) -> tensor<3x8xf32>
    %46 = tosa.mul %45, %18, %3 : (tensor<3x8xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<3x8xf32>
    %47 = tosa.erf %46 : (tensor<3x8xf32>) -> tensor<3x8xf32>
    %48 = tosa.add %47, %16 : (tensor<3x8xf32>, tensor<1x1xf32>) -> tensor<3x8xf32>
    %49 = tosa.mul %17, %48, %3 : (tensor<1x1xf32>, tensor<3x8xf32>, tensor<1xi8>) -> tensor<3x8xf32>
    %50 = tosa.mul %45, %49, %3 : (tensor<3x8xf32>, tensor<3x8xf32>, tensor<1xi8>) -> tensor<3x8xf32>
    %51 = tosa.sigmoid %50 : (tensor<3x8xf32>) -> tensor<3x8xf32>
    %52 = tosa.reshape %51, %4 : (tensor<3x8xf32>, !tosa.shape<3>) -> tensor<3x1x8xf32>
    %53 = tosa.transpose %52 {perms = array<i32: 1, 2, 0>} : (tensor<3x1x8xf32>) -> tensor<1x8x3xf32>
    %54 = tosa.reshape %53, %5 : (tensor<1x8x3xf32>, !tosa.shape<4>) -> tensor<1x1x8x3xf32>
    %55 = tosa.avg_pool2d %54, %0, %0 {acc_type = f32, kernel = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 2>} : (tensor<1x1x8x3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x4x3xf32>
    %56 = tosa.transpose %55 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x1x4x3xf32>) -> tensor<1x3x1x4xf32>
    %57 = tosa.reshape %56, %6 : (tensor<1x3x1x4xf32>, !tosa.shape<2>) -> tensor<3x4xf32>
    return %57 : tensor<3x4xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_8_torch.float32: "0x04000000B72D4DBE41982E3E83FDB33E049AB9BD4F998C3E3481DFBD30E7A9BE9B088FBE",
      torch_tensor_8_torch.float32_1: "0x040000000000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F",
      torch_tensor_8_torch.float32_2: "0x040000000000000000000000000000000000000000000000000000000000000000000000",
      torch_tensor_8_torch.float32_3: "0x04000000F9F9B4BEA1194F3D760EEA3B2B8790BE7C5F1D3EF292A2BEE4A82CBCF2D098BD"
    }
  }
#-}
