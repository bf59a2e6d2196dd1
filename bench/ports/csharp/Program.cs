// The workloads of bench/workloads, on Mono: ports.exe WORKLOAD SIZE...

using System;
using System.Diagnostics;
using System.IO;

sealed class Xorshift
{
    uint state = 0x2545f491;

    public int Below(int limit)
    {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        return (int)(state >> 1) % limit;
    }
}

sealed class GapMeter
{
    public double LongestMs;
    double last = Program.NowMs();

    public void Tick()
    {
        double now = Program.NowMs();
        LongestMs = Math.Max(LongestMs, now - last);
        last = now;
    }
}

static class Program
{
    static string metrics = "";

    public static int Mix(int check, int value) => check * 31 + value;

    public static double NowMs() => Stopwatch.GetTimestamp() * 1000.0 / Stopwatch.Frequency;

    public static void Report(string name, double value)
    {
        metrics += (metrics == "" ? "" : ",") + FormattableString.Invariant($"\"{name}\":{value:F3}");
    }

    static double PeakRssMb()
    {
        string peak = Array.Find(File.ReadAllLines("/proc/self/status"), line => line.StartsWith("VmHWM:"));
        return int.Parse(peak.Replace("VmHWM:", "").Replace("kB", "")) / 1024.0;
    }

    static int Run(string workload, int first, int second)
    {
        switch (workload)
        {
            case "binary-trees": return Trees.BinaryTrees(first);
            case "gcbench": return GcBench.Run(first, second);
            case "splay": return Splay.Run(first, second);
            case "lru": return Lru.Run(first, second);
            case "old-array": return OldArray.Run(first, second);
            case "pinning": return Pinning.Run(first, second);
            case "stall": return Trees.Stall(first, second);
            default: throw new ArgumentException($"No workload is called {workload}");
        }
    }

    static void Main(string[] args)
    {
        int first = int.Parse(args[1]);
        int second = args.Length > 2 ? int.Parse(args[2]) : 0;
        double start = NowMs();
        int check = Run(args[0], first, second);
        double ms = NowMs() - start;
        Report("rssMb", PeakRssMb());
        Report("ms", ms);
        Console.WriteLine(FormattableString.Invariant($"{{\"check\":{check},\"metrics\":{{{metrics}}}}}"));
    }
}
