func.func @pick(%table: tensor<4xf32>, %index: tensor<1xi64>) -> tensor<1xf32> {
  %empty = tensor.empty() : tensor<1xf32>
  %picked = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%index : tensor<1xi64>) outs(%empty : tensor<1xf32>) {
  ^bb0(%wanted: i64, %unused: f32):
    %at = arith.index_cast %wanted : i64 to index
    %value = tensor.extract %table[%at] : tensor<4xf32>
    linalg.yield %value : f32
  } -> tensor<1xf32>
  return %picked : tensor<1xf32>
}
