"""The `neura` MLIR dialect: text in and out."""
