"""`--canonicalize-return`: one block returns, and says whether it returns a value."""

from neura.ir import Block, Function, Jump, Op, Value


def canonicalize_returns(function: Function) -> None:
    exits = [block for block in function.blocks.values() if block.ops[-1].name == "return"]
    if len(exits) > 1:
        last, label = exits[-1].ops[-1], max(function.blocks) + 1
        params = [Value(operand.type) for operand in last.operands]
        for block in exits:
            block.ops[-1] = Op("br", jumps=[Jump(label, block.ops[-1].operands)], line=block.ops[-1].line)
        function.blocks[label] = Block(params, [Op("return", [*params], line=last.line)])
        exits = [function.blocks[label]]
    for block in exits:
        block.ops[-1].attrs["return_type"] = "void" if function.returns is None else "value"
