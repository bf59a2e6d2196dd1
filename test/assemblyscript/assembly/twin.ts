export class Twin {
  value: i32 = 2;
}
