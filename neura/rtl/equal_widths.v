// Rules for Yosys's techmap. Verilog extends operands silently and lint tools warn of it, so these spell it out.

(* techmap_celltype = "$add $sub $mul $and $or $xor $xnor $eq $ne $lt $le $gt $ge" *)
module binary (A, B, Y);
  parameter _TECHMAP_CELLTYPE_ = "";
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  (* force_downto *) input [A_WIDTH-1:0] A;
  (* force_downto *) input [B_WIDTH-1:0] B;
  (* force_downto *) output [Y_WIDTH-1:0] Y;

  localparam COMPARES = _TECHMAP_CELLTYPE_ == "$eq" || _TECHMAP_CELLTYPE_ == "$ne" || _TECHMAP_CELLTYPE_ == "$lt"
      || _TECHMAP_CELLTYPE_ == "$le" || _TECHMAP_CELLTYPE_ == "$gt" || _TECHMAP_CELLTYPE_ == "$ge";
  localparam WIDTH = !COMPARES ? Y_WIDTH : A_WIDTH > B_WIDTH ? A_WIDTH : B_WIDTH;
  wire _TECHMAP_FAIL_ = A_WIDTH == WIDTH && B_WIDTH == WIDTH;

  wire [WIDTH-1:0] a, b;
  if (A_SIGNED && B_SIGNED) assign a = $signed(A), b = $signed(B);
  else assign a = A, b = B;

`define APPLY(a, b) \
  case (_TECHMAP_CELLTYPE_) \
    "$add": assign Y = a + b; \
    "$sub": assign Y = a - b; \
    "$mul": assign Y = a * b; \
    "$and": assign Y = a & b; \
    "$or": assign Y = a | b; \
    "$xor": assign Y = a ^ b; \
    "$xnor": assign Y = a ~^ b; \
    "$eq": assign Y = a == b; \
    "$ne": assign Y = a != b; \
    "$lt": assign Y = a < b; \
    "$le": assign Y = a <= b; \
    "$gt": assign Y = a > b; \
    "$ge": assign Y = a >= b; \
  endcase

  if (A_SIGNED && B_SIGNED) `APPLY($signed(a), $signed(b))
  else `APPLY(a, b)
endmodule

(* techmap_celltype = "$shl $shr $sshr" *)
module shift (A, B, Y);
  parameter _TECHMAP_CELLTYPE_ = "";
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  (* force_downto *) input [A_WIDTH-1:0] A;
  (* force_downto *) input [B_WIDTH-1:0] B;
  (* force_downto *) output [Y_WIDTH-1:0] Y;

  localparam WIDTH = A_WIDTH > Y_WIDTH ? A_WIDTH : Y_WIDTH;
  wire _TECHMAP_FAIL_ = A_WIDTH == Y_WIDTH;

  wire [WIDTH-1:0] a, y;
  if (A_SIGNED) assign a = $signed(A);
  else assign a = A;
  assign Y = y;

  if (_TECHMAP_CELLTYPE_ == "$shl") assign y = a << B;
  else if (_TECHMAP_CELLTYPE_ == "$sshr" && A_SIGNED) assign y = $signed(a) >>> B;
  else assign y = a >> B;
endmodule

(* techmap_celltype = "$not $neg $logic_not" *)
module unary (A, Y);
  parameter _TECHMAP_CELLTYPE_ = "";
  parameter A_SIGNED = 0, A_WIDTH = 1, Y_WIDTH = 1;
  (* force_downto *) input [A_WIDTH-1:0] A;
  (* force_downto *) output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = A_WIDTH == Y_WIDTH;

  wire [Y_WIDTH-1:0] a;
  if (A_SIGNED) assign a = $signed(A);
  else assign a = A;

  if (_TECHMAP_CELLTYPE_ == "$logic_not") assign Y = A == {A_WIDTH{1'b0}};
  else if (_TECHMAP_CELLTYPE_ == "$not") assign Y = ~a;
  else assign Y = -a;
endmodule
