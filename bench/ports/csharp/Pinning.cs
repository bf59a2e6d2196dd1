using System.Runtime.InteropServices;
using static Program;

static class Pinning
{
    const int BufferInts = 16, GarbageCells = 32;

    sealed class Cell
    {
        public Cell Next;
        public int Value;
    }

    static int ScratchWork(int seed)
    {
        Cell list = null;
        for (int i = 0; i < GarbageCells; i++) list = new Cell { Next = list, Value = seed + i };
        int sum = 0;
        for (; list != null; list = list.Next) sum = Mix(sum, list.Value);
        return sum;
    }

    public static int Run(int inFlight, int requests)
    {
        var random = new Xorshift();
        var buffers = new int[inFlight][];
        var pins = new GCHandle[inFlight];
        int check = 0;
        for (int request = 0; request < requests; request++)
        {
            int index = random.Below(inFlight);
            if (buffers[index] != null)
            {
                check = Mix(check, buffers[index][BufferInts - 1]);
                pins[index].Free();
            }
            var buffer = new int[BufferInts];
            pins[index] = GCHandle.Alloc(buffer, GCHandleType.Pinned);
            buffers[index] = buffer;
            int result = ScratchWork(request);
            for (int i = 0; i < BufferInts; i++) buffer[i] = result ^ i;
        }
        return check;
    }
}
