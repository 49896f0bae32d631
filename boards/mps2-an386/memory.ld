/* The first 512 KB of the board's 4 MB of RAM: start-up zeroes all that is named here. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    WORK_BANK (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}
REGION_ALIAS("DATA_BANK", WORK_BANK);
