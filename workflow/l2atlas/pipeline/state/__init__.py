"""What a working folder holds: observations, receipts, attempts and known hosts."""
