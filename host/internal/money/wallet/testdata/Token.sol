pragma solidity ^0.8.0;

// Token is as much of USDC as the wallet's tests need. Anybody may mint it.
contract Token {
    event Transfer(address indexed from, address indexed to, uint256 units);

    uint8 public constant decimals = 6;
    mapping(address => uint256) public balanceOf;

    // A transfer to this address answers false without reverting, as a token may.
    address constant FROZEN = address(0xf0);

    // A transfer to this address reverts, as USDC's does for a blocked one.
    address constant BLOCKED = address(0xb0);

    function mint(address to, uint256 units) external {
        balanceOf[to] += units;
        emit Transfer(address(0), to, units);
    }

    function transfer(address to, uint256 units) external returns (bool) {
        require(to != BLOCKED, "blocked");
        if (to == FROZEN) return false;
        balanceOf[msg.sender] -= units;
        balanceOf[to] += units;
        emit Transfer(msg.sender, to, units);
        return true;
    }
}
